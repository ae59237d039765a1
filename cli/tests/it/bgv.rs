//! Reads BGV 7.0, as far as the tests need it. It panics at anything that is not well formed.

use serde_json::{Map, Value, json};
use std::collections::HashMap;

pub struct Node {
    pub id: i64,
    /// Without Graal's package.
    pub class: String,
    pub properties: Value,
    /// Its inputs and successors by name.
    pub edges: HashMap<String, Vec<i64>>,
}

pub struct Graph {
    pub group: String,
    pub title: String,
    pub properties: Value,
    pub nodes: Vec<Node>,
}

impl Graph {
    /// The one node of a class.
    #[track_caller]
    pub fn only(&self, class: &str) -> &Node {
        let [node] = Vec::from_iter(self.nodes.iter().filter(|node| node.class == class))[..] else {
            panic!("not one {class} among {:?}", Vec::from_iter(self.nodes.iter().map(|node| &node.class)))
        };
        node
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    /// Each entry with its type.
    pool: HashMap<i64, (i64, Value)>,
}

pub fn read(bytes: &[u8]) -> Vec<Graph> {
    let mut reader = Reader { rest: bytes.strip_prefix(b"BIGV\x07\x00").unwrap(), pool: HashMap::new() };
    let (mut groups, mut graphs) = (Vec::new(), Vec::new());
    while !reader.rest.is_empty() {
        match reader.number(1) {
            0 => {
                groups.push(reader.text());
                _ = (reader.pooled(), reader.pooled(), reader.number(4), reader.properties());
            }
            1 => graphs.push(reader.graph(groups.join("/"))),
            token => assert!(token == 2 && groups.pop().is_some()),
        }
    }
    assert!(groups.is_empty());
    graphs
}

impl Reader<'_> {
    fn number(&mut self, size: usize) -> i64 {
        let bytes = self.rest.split_off(..size).unwrap();
        bytes[1..].iter().fold((bytes[0] as i8).into(), |number, &byte| number << 8 | i64::from(byte))
    }

    /// A count of this size, and so many items.
    fn list<T>(&mut self, size: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.number(size)).map(|_| item(self)).collect()
    }

    fn string(&mut self) -> String {
        let text = String::from_utf8(self.list(4, |reader| reader.number(1) as u8)).unwrap();
        assert!(!text.contains('\0'));
        text
    }

    fn text(&mut self) -> String {
        self.pooled().as_str().unwrap().to_owned()
    }

    fn pooled(&mut self) -> Value {
        match self.number(1) {
            5 => Value::Null,
            0 => {
                let (id, sort) = (self.number(2), self.number(1));
                let entry = self.entry(sort);
                self.pool.insert(id, (sort, entry.clone()));
                entry
            }
            sort => {
                let id = self.number(2);
                assert_eq!(self.pool[&id].0, sort);
                self.pool[&id].1.clone()
            }
        }
    }

    fn entry(&mut self, sort: i64) -> Value {
        match sort {
            1 => self.string().into(),
            2 => self.pooled()[self.number(4) as usize].clone(),
            3 => match (self.string(), self.number(1)) {
                (name, 0) => name.into(),
                _ => self.list(4, Self::text).into(),
            },
            4 => {
                let name = format!("{}.{}", self.text(), self.text());
                assert_eq!((self.pooled().is_array(), self.number(4), self.number(4)), (true, 0, -1));
                name.into()
            }
            6 => {
                let (name, _template) = (self.text(), self.string());
                let inputs = self.list(2, |it| json!([it.number(1), it.text(), it.text()]));
                json!([name, ([inputs, self.list(2, |it| json!([it.number(1), it.text()]))].concat())])
            }
            7 => json!([self.text(), self.text(), self.text(), self.number(4)]),
            8 => json!([self.list(2, Self::text), self.text()]),
            9 => {
                let (method, _offset, mut lines) = (self.text(), self.number(4), Vec::new());
                while let Value::String(file) = self.pooled() {
                    let (_language, [line, ..]) = (self.string(), [4; 3].map(|size| self.number(size)));
                    lines.push(format!("{file}:{line}"));
                }
                json!({ "method": method, "lines": lines, "caller": self.pooled() })
            }
            _ => panic!("the pool has no type {sort}"),
        }
    }

    fn properties(&mut self) -> Value {
        let property = |it: &mut Self| {
            let name = it.text();
            let value = match it.number(1) {
                0 => it.pooled(),
                1 => it.number(4).into(),
                3 => f64::from_bits(it.number(8) as u64).into(),
                flag @ (5 | 6) => (flag == 5).into(),
                7 if it.number(1) == 1 => it.list(4, |it| it.number(4)).into(),
                sort => panic!("no property has the type {sort}"),
            };
            (name, value)
        };
        Map::from_iter(self.list(2, property)).into()
    }

    fn node(&mut self) -> Node {
        let (id, class, _has_predecessor, properties) =
            (self.number(4), self.pooled(), self.number(1), self.properties());
        let port = |port: &Value| {
            let targets = if port[0] == 1 { self.list(2, |it| it.number(4)) } else { vec![self.number(4)] };
            (port[1].as_str().unwrap().to_owned(), targets)
        };
        let edges = class[1].as_array().unwrap().iter().map(port).collect();
        Node { id, class: class[0].as_str().unwrap().replace("org.graalvm.compiler.nodes.", ""), properties, edges }
    }

    /// It checks that each node is in one block, and that each edge leads to a node.
    fn graph(&mut self, group: String) -> Graph {
        let (_id, title, arguments, properties) = (self.number(4), self.string(), self.number(4), self.properties());
        let nodes = self.list(4, Self::node);
        let blocks = self.list(4, |it| (it.number(4), it.list(4, |it| it.number(4)), it.list(4, |it| it.number(4))).1);
        let (mut ids, mut scheduled) = (Vec::from_iter(nodes.iter().map(|node| node.id)), blocks.concat());
        [&mut ids, &mut scheduled].into_iter().for_each(|list| list.sort_unstable());
        assert!(arguments == 0 && ids == scheduled && ids[0] == 0);
        let mut targets = nodes.iter().flat_map(|node| node.edges.values().flatten());
        assert!(targets.all(|target| *target == -1 || ids.binary_search(target).is_ok()));
        Graph { group, title, properties, nodes }
    }
}
