use std::collections::BTreeMap;

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use crate::agreement::run_kernel;
use crate::normalize::sort_keys;
use crate::{ErrorCode, Operation, config, reference};

/// Each id with its dependencies, which all come earlier in the list.
pub type Graph = Vec<(String, Vec<String>)>;

pub fn graph(most: usize) -> impl Strategy<Value = Graph> {
    let ids = prop_oneof![btree_set("[+-]?0?[0-9]{1,2}", 1..=most), btree_set("[0-9aB]{1,2}", 1..=most)];
    let ids = ids.prop_map(Vec::from_iter).prop_shuffle();
    (ids, vec(vec(any::<Index>(), 0..3), most)).prop_map(|(ids, deps)| {
        let earlier = |position: usize| {
            deps[position].iter().filter(|_| position > 0).map(|dep| ids[dep.index(position)].clone()).collect()
        };
        (0..ids.len()).map(|position| (ids[position].clone(), earlier(position))).collect()
    })
}

/// A graph in which some of the tasks have been joined in a ring.
pub fn cyclic_graph() -> impl Strategy<Value = Graph> {
    (graph(12).prop_shuffle(), any::<Index>()).prop_map(|(mut graph, length)| {
        let length = 1 + length.index(graph.len());
        for position in 0..length {
            let next = graph[(position + 1) % length].0.clone();
            graph[position].1.push(next);
        }
        graph
    })
}

pub fn spell(graph: &Graph) -> Vec<u8> {
    json!(graph.iter().map(|(id, deps)| json!({"id": id, "deps": deps})).collect::<Vec<_>>()).to_string().into()
}

pub fn assert_names_a_cycle(graph: &Graph, message: &str) {
    let ids: Vec<String> =
        message.split_once("cycle: ").unwrap().1.split(" -> ").map(|id| serde_json::from_str(id).unwrap()).collect();
    let deps: BTreeMap<_, _> = graph.iter().cloned().collect();
    assert!(ids.len() > 1 && ids.first() == ids.last(), "{message}");
    assert!(ids.windows(2).all(|pair| deps[&pair[0]].contains(&pair[1])), "{message}");
    assert!((1..ids.len() - 1).all(|position| !ids[..position].contains(&ids[position])), "{message}");
}

fn toposort(graph: &Graph) -> Vec<String> {
    serde_json::from_str(&reference(Operation::Toposort, &spell(graph)).unwrap()).unwrap()
}

fn valid_orders(graph: &Graph, start: Vec<usize>) -> Vec<Vec<usize>> {
    if start.len() == graph.len() {
        return vec![start];
    }
    let placed = |id: &String| start.iter().any(|&task| graph[task].0 == *id);
    let ready = (0..graph.len()).filter(|&task| !start.contains(&task) && graph[task].1.iter().all(placed));
    ready.flat_map(|task| valid_orders(graph, [&start[..], &[task]].concat())).collect()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn is_a_permutation_with_dependencies_first(graph in graph(40).prop_shuffle()) {
        let order = toposort(&graph);
        let position: BTreeMap<_, _> = order.iter().zip(0..).collect();
        prop_assert_eq!((order.len(), position.len()), (graph.len(), graph.len()));
        prop_assert!(graph.iter().all(|(id, deps)| position.contains_key(id) && deps.iter().all(|dep| position[dep] < position[id])));
    }

    #[test]
    fn is_the_least_of_all_valid_orders(graph in graph(6).prop_shuffle()) {
        let ids: Vec<_> = graph.iter().map(|(id, _)| id.clone()).collect();
        let keys: Vec<_> = sort_keys(&ids).into_iter().zip(&ids).collect();
        let least = valid_orders(&graph, Vec::new()).into_iter().min_by_key(|order| order.iter().map(|&task| &keys[task]).collect::<Vec<_>>());
        prop_assert_eq!(toposort(&graph), least.unwrap().into_iter().map(|task| ids[task].clone()).collect::<Vec<_>>());
    }

    #[test]
    fn is_blind_to_record_order((graph, shuffled) in graph(40).prop_flat_map(|graph| (Just(graph.clone()), Just(graph).prop_shuffle()))) {
        prop_assert_eq!(toposort(&graph), toposort(&shuffled));
    }

    #[test]
    fn a_planted_cycle_is_reported_with_ids_that_form_one(graph in cyclic_graph()) {
        let error = reference(Operation::Toposort, &spell(&graph)).unwrap_err();
        prop_assert_eq!(error.code(), ErrorCode::Cycle);
        assert_names_a_cycle(&graph, &error.to_string());
        assert_names_a_cycle(&graph, &run_kernel(Operation::Toposort, &spell(&graph)).2);
    }
}
