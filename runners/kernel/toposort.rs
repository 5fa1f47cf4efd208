//! toposort: reads the records into flat arrays, and turns their ids into ranks for the graph.

use std::io::Write;

use super::Error;
use super::decode::decode;
use super::graph::Graph;
use super::ids::{Ids, Ties};
use super::memory::{filled, with_room};
use super::reader::{Kind, Reader};
use super::table::{NONE, Table};
use super::writer::{push_string, quoted, write_array};

/// Marks a dependency as an index into `text_deps`. Without it, the dependency is a small number.
const TEXT: u32 = 1 << 31;

/// Runs toposort on `input`.
pub fn toposort(input: &[u8], sink: &mut dyn Write) -> Result<(), Error> {
    let text = decode(input)?;
    let mut tasks = Tasks::new(text.len());
    let bad_record = Reader::records(&text, |reader, index| tasks.read(reader, index))?;
    let (by_rank, ranks) = tasks.link(bad_record)?;
    let id = |rank: u32| tasks.ids.get(by_rank[rank as usize]);
    match (Graph { ranks: &ranks, deps: &tasks.deps, dep_bounds: &tasks.dep_bounds }).place() {
        Ok(order) => Ok(write_array(sink, &order, id, push_string)?),
        Err(cycle) => Err(Error::new("cycle", &cycle.into_iter().map(id).map(quoted).collect::<Vec<_>>().join(" -> "))),
    }
}

/// The records as read. A *task* is a record's index.
///
/// An id that is a *small* number in its plain spelling indexes an array, which spares both hashing
/// and sorting. The limit keeps that array in proportion to the input.
struct Tasks {
    small_limit: u32,
    ids: Ids,
    /// Each task's small number, or `NONE`.
    numbers: Vec<u32>,
    /// Those of task `t` lie between `dep_bounds[t]` and `dep_bounds[t + 1]`.
    deps: Vec<u32>,
    dep_bounds: Vec<u32>,
    text_deps: Ids,
}

impl Tasks {
    fn new(input_size: usize) -> Self {
        let (ids, text_deps, deps) = (Ids::new(), Ids::new(), with_room(input_size / 8));
        Self { small_limit: input_size as u32 / 8, ids, numbers: Vec::new(), deps, dep_bounds: vec![0], text_deps }
    }

    #[inline(always)]
    fn small_number(&self, id: &str) -> Option<u32> {
        if matches!(id.as_bytes(), [] | [b'0', _, ..]) || id.len() > 9 {
            return None;
        }
        let number =
            id.bytes().try_fold(0, |value, byte| byte.is_ascii_digit().then(|| value * 10 + u32::from(byte - b'0')));
        number.filter(|number| *number < self.small_limit)
    }

    /// Adds a record, or returns what is wrong with it.
    fn read(&mut self, reader: &mut Reader, index: usize) -> Result<Option<Error>, Error> {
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
        self.numbers.push(self.small_number(&id).unwrap_or(NONE));
        self.dep_bounds.push(self.deps.len() as u32);
        Ok(None)
    }

    /// Adds the dependencies that come next, and tells whether they are well formed.
    fn read_deps(&mut self, reader: &mut Reader) -> Result<bool, Error> {
        let kind = reader.kind();
        if kind != Kind::Array {
            return reader.skip().map(|()| kind == Kind::Null);
        }
        let mut good = true;
        reader.array(|reader| {
            match reader.id()?.map(|id| (self.small_number(&id), id)) {
                Some((Some(number), _)) => self.deps.push(number),
                Some((None, id)) => {
                    self.deps.push(TEXT + self.text_deps.len() as u32);
                    self.text_deps.push(&id);
                }
                None => good = false,
            }
            Ok(())
        })?;
        Ok(good)
    }

    /// Turns every dependency into its task's rank in id order. Returns the task of each rank and the
    /// rank of each task. All tasks here came before `bad_record`.
    fn link(&mut self, bad_record: Option<Error>) -> Result<(Vec<u32>, Vec<u32>), Error> {
        let small = || self.numbers.iter().filter(|&&number| number != NONE);
        let texts = self.numbers.len() - small().count();
        let mut by_number = filled(NONE, small().max().map_or(0, |&highest| highest as usize + 1));
        let mut by_text = Table::new(&self.ids, texts);
        for (task, &number) in (0..).zip(&self.numbers) {
            let earlier = if number == NONE {
                by_text.insert(task)
            } else {
                std::mem::replace(&mut by_number[number as usize], task)
            };
            if earlier != NONE {
                return Err(Error::in_record(
                    "duplicate-id",
                    task as usize,
                    &format!("repeats the id {}", quoted(self.ids.get(task))),
                ));
            }
        }
        bad_record.map_or(Ok(()), Err)?;
        let mut of_text_dep = by_text.find_all(&self.text_deps);
        drop(by_text);

        let by_rank: Vec<u32> = match texts {
            0 => by_number.iter().copied().filter(|&task| task != NONE).collect(),
            _ => self.ids.order(Ties::CodePoint),
        };
        let mut ranks = std::mem::take(&mut self.numbers);
        (0..).zip(&by_rank).for_each(|(rank, &task)| ranks[task as usize] = rank);
        for task in by_number.iter_mut().chain(&mut of_text_dep) {
            *task = ranks.get(*task as usize).copied().unwrap_or(NONE);
        }
        for (edge, dep) in self.deps.iter_mut().enumerate() {
            let (table, index) = if *dep < TEXT { (&by_number, *dep) } else { (&of_text_dep, *dep - TEXT) };
            let rank = table.get(index as usize).copied().unwrap_or(NONE);
            if rank == NONE {
                let id = if *dep < TEXT { format!("\"{index}\"") } else { quoted(self.text_deps.get(index)) };
                let task = self.dep_bounds[1..].partition_point(|&end| end as usize <= edge);
                return Err(Error::in_record(
                    "unknown-dependency",
                    task,
                    &format!("depends on {id}, which no record has as its id"),
                ));
            }
            *dep = rank;
        }
        self.text_deps = Ids::new();
        Ok((by_rank, ranks))
    }
}
