//! toposort: ids become small numbers as they are read, and the graph lives in flat arrays.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io::Write;

use super::Error;
use super::decode::decode;
use super::ids::{Ids, Ties};
use super::reader::{Kind, Reader, Text};
use super::writer::{push_string, quoted, write_array};

const NONE: u32 = u32::MAX;

/// Runs toposort on `input`.
pub fn toposort(input: &[u8], sink: &mut dyn Write) -> Result<(), Error> {
    let text = decode(input)?;
    let mut tasks = Tasks::new(text.len());
    let bad_record = Reader::records(&text, |reader, index| tasks.read(reader, index))?;
    let graph = tasks.link(bad_record)?;
    let order = graph.place()?;
    Ok(write_array(sink, &order, |out, task| push_string(out, graph.ids.get(task)))?)
}

/// Gives each distinct id a *name*: an index into a table.
///
/// A small number in its plain spelling needs no hashing: `n` is named `2n`. Other ids take the
/// odd names as they appear.
struct Names<'a> {
    /// Numbers from here on are not small. It keeps the table in proportion to the input.
    small_limit: u32,
    others: HashMap<Text<'a>, u32>,
    highest: u32,
}

impl<'a> Names<'a> {
    #[inline(always)]
    fn name(&mut self, id: Text<'a>) -> u32 {
        let name = match plain_number(id.as_bytes()) {
            Some(number) if number < self.small_limit => number * 2,
            _ => {
                let next = self.others.len() as u32 * 2 + 1;
                *self.others.entry(id).or_insert(next)
            }
        };
        self.highest = self.highest.max(name);
        name
    }

    fn quoted(&self, name: u32) -> String {
        match self.others.iter().find(|&(_, &other)| other == name) {
            Some((id, _)) => quoted(id.as_bytes()),
            None => format!("\"{}\"", name / 2),
        }
    }
}

#[inline(always)]
fn plain_number(id: &[u8]) -> Option<u32> {
    if matches!(id, [] | [b'0', _, ..]) || id.len() > 9 {
        return None;
    }
    id.iter().try_fold(0, |value, byte| byte.is_ascii_digit().then(|| value * 10 + u32::from(byte - b'0')))
}

/// The records as read. A *task* is a record's index.
struct Tasks<'a> {
    names: Names<'a>,
    ids: Ids,
    task_names: Vec<u32>,
    /// The names that task `t` depends on lie between `dep_bounds[t]` and `dep_bounds[t + 1]`.
    deps: Vec<u32>,
    dep_bounds: Vec<u32>,
}

impl<'a> Tasks<'a> {
    fn new(input_size: usize) -> Self {
        let names = Names { small_limit: input_size as u32 / 8, others: HashMap::new(), highest: 0 };
        Self { names, ids: Ids::new(), task_names: Vec::new(), deps: Vec::new(), dep_bounds: vec![0] }
    }

    /// Adds a record, or returns what is wrong with it.
    fn read(&mut self, reader: &mut Reader<'a>, index: usize) -> Result<Option<Error>, Error> {
        let first_dep = self.deps.len();
        let (mut id, mut good_deps) = (None, true);
        reader.object(|reader, key| {
            match &*key {
                "id" => id = reader.id()?,
                "deps" => {
                    self.deps.truncate(first_dep);
                    good_deps = self.read_deps(reader)?;
                }
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        let Some(id) = id else {
            return Ok(Some(Error::in_record("bad-id", index, "needs an id that is a string or number")));
        };
        if !good_deps {
            return Ok(Some(Error::in_record("bad-deps", index, "has deps that are not an array of ids")));
        }
        self.ids.push(&id);
        self.task_names.push(self.names.name(id));
        self.dep_bounds.push(self.deps.len() as u32);
        Ok(None)
    }

    /// Adds the dependencies that come next, and tells whether they are well formed.
    fn read_deps(&mut self, reader: &mut Reader<'a>) -> Result<bool, Error> {
        let kind = reader.kind();
        if kind != Kind::Array {
            return reader.skip().map(|()| kind == Kind::Null);
        }
        let mut good = true;
        reader.array(|reader| {
            match reader.id()? {
                Some(id) => self.deps.push(self.names.name(id)),
                None => good = false,
            }
            Ok(())
        })?;
        Ok(good)
    }

    /// Turns the names of dependencies into tasks. All tasks here came before `bad_record`.
    fn link(mut self, bad_record: Option<Error>) -> Result<Graph, Error> {
        let mut task_named = vec![NONE; self.names.highest as usize + 1];
        for (task, &name) in self.task_names.iter().enumerate() {
            if std::mem::replace(&mut task_named[name as usize], task as u32) != NONE {
                let detail = format!("repeats the id {}", self.names.quoted(name));
                return Err(Error::in_record("duplicate-id", task, &detail));
            }
        }
        bad_record.map_or(Ok(()), Err)?;
        for (edge, dep) in self.deps.iter_mut().enumerate() {
            let name = std::mem::replace(dep, task_named[*dep as usize]);
            if *dep == NONE {
                let task = self.dep_bounds[1..].partition_point(|&end| end as usize <= edge);
                let detail = format!("depends on {}, which no record has as its id", self.names.quoted(name));
                return Err(Error::in_record("unknown-dependency", task, &detail));
            }
        }
        Ok(Graph { ids: self.ids, deps: self.deps, dep_bounds: self.dep_bounds })
    }
}

struct Graph {
    ids: Ids,
    deps: Vec<u32>,
    dep_bounds: Vec<u32>,
}

impl Graph {
    fn deps_of(&self, task: u32) -> &[u32] {
        &self.deps[self.dep_bounds[task as usize] as usize..self.dep_bounds[task as usize + 1] as usize]
    }

    /// Kahn's algorithm, on each task's *rank* in id order. A repeated dependency is waited for
    /// twice and released twice, which is the same as once.
    fn place(&self) -> Result<Vec<u32>, Error> {
        let by_rank = self.ids.order(Ties::CodePoint);
        let count = by_rank.len();
        let mut rank_of = vec![0; count];
        for (rank, &task) in (0..).zip(&by_rank) {
            rank_of[task as usize] = rank;
        }

        // The ranks that wait for task `t` end up between `bounds[t]` and `bounds[t + 1]`.
        let mut bounds = vec![0u32; count + 1];
        self.deps.iter().for_each(|&dep| bounds[dep as usize] += 1);
        (0..count).for_each(|task| bounds[task + 1] += bounds[task]);
        let mut waiters = vec![0u32; self.deps.len()];
        let mut waiting_for = vec![0u32; count];
        for (task, &rank) in (0..).zip(&rank_of) {
            let deps = self.deps_of(task);
            waiting_for[rank as usize] = deps.len() as u32;
            for &dep in deps {
                bounds[dep as usize] -= 1;
                waiters[bounds[dep as usize] as usize] = rank;
            }
        }

        let mut ready: BinaryHeap<_> =
            (0..count as u32).filter(|&rank| waiting_for[rank as usize] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(count);
        while let Some(Reverse(rank)) = ready.pop() {
            let task = by_rank[rank as usize];
            order.push(task);
            for &waiter in &waiters[bounds[task as usize] as usize..bounds[task as usize + 1] as usize] {
                waiting_for[waiter as usize] -= 1;
                if waiting_for[waiter as usize] == 0 {
                    ready.push(Reverse(waiter));
                }
            }
        }
        let stuck = |task: &u32| waiting_for[rank_of[*task as usize] as usize] > 0;
        if order.len() == count { Ok(order) } else { Err(self.cycle(count, stuck)) }
    }

    /// Every stuck task has a stuck dependency, so following those must come round.
    fn cycle(&self, count: usize, stuck: impl Fn(&u32) -> bool) -> Error {
        let mut step_of = vec![NONE; count];
        let mut path = Vec::new();
        let mut next = (0..count as u32).find(&stuck);
        while let Some(task) = next {
            path.push(task);
            if step_of[task as usize] != NONE {
                path.drain(..step_of[task as usize] as usize);
                break;
            }
            step_of[task as usize] = path.len() as u32 - 1;
            next = self.deps_of(task).iter().copied().find(&stuck);
        }
        let ids: Vec<_> = path.iter().map(|&task| quoted(self.ids.get(task))).collect();
        Error::new("cycle", &ids.join(" -> "))
    }
}
