//! toposort: reads the records into flat arrays, in which ids are small numbers.

use std::collections::HashMap;
use std::io::Write;

use super::Error;
use super::decode::decode;
use super::graph::Graph;
use super::ids::{Ids, Ties};
use super::memory::{filled, with_room};
use super::reader::{Kind, Reader, Text};
use super::writer::{push_string, quoted, write_array};

const NONE: u32 = u32::MAX;

/// Runs toposort on `input`.
pub fn toposort(input: &[u8], sink: &mut dyn Write) -> Result<(), Error> {
    let text = decode(input)?;
    let mut tasks = Tasks::new(text.len());
    let bad_record = Reader::records(&text, |reader, index| tasks.read(reader, index))?;
    let by_rank = tasks.ids.order(Ties::CodePoint);
    tasks.link(&by_rank, bad_record)?;
    let id = |rank: u32| tasks.ids.get(by_rank[rank as usize]);
    let graph = Graph { ranks: &tasks.task_names, deps: &tasks.deps, dep_bounds: &tasks.dep_bounds };
    match graph.place() {
        Ok(order) => Ok(write_array(sink, &order, id, push_string)?),
        Err(cycle) => Err(Error::new("cycle", &cycle.into_iter().map(id).map(quoted).collect::<Vec<_>>().join(" -> "))),
    }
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
        Self { names, ids: Ids::new(), task_names: Vec::new(), deps: with_room(input_size / 8), dep_bounds: vec![0] }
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

    /// Turns every name into its task's rank in id order. All tasks here came before `bad_record`.
    fn link(&mut self, by_rank: &[u32], bad_record: Option<Error>) -> Result<(), Error> {
        let mut rank_named = filled(NONE, self.names.highest as usize + 1);
        for (rank, &task) in (0..).zip(by_rank) {
            rank_named[self.task_names[task as usize] as usize] = rank;
        }
        if rank_named.iter().filter(|&&rank| rank != NONE).count() < by_rank.len() {
            return Err(self.first_duplicate());
        }
        bad_record.map_or(Ok(()), Err)?;
        self.task_names.iter_mut().for_each(|name| *name = rank_named[*name as usize]);
        for (edge, dep) in self.deps.iter_mut().enumerate() {
            let name = std::mem::replace(dep, rank_named[*dep as usize]);
            if *dep == NONE {
                let task = self.dep_bounds[1..].partition_point(|&end| end as usize <= edge);
                let detail = format!("depends on {}, which no record has as its id", self.names.quoted(name));
                return Err(Error::in_record("unknown-dependency", task, &detail));
            }
        }
        Ok(())
    }

    #[cold]
    fn first_duplicate(&self) -> Error {
        let mut seen = vec![false; self.names.highest as usize + 1];
        let task =
            self.task_names.iter().take_while(|&&name| !std::mem::replace(&mut seen[name as usize], true)).count();
        Error::in_record("duplicate-id", task, &format!("repeats the id {}", quoted(self.ids.get(task as u32))))
    }
}
