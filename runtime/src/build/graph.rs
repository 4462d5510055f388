//! The transforms of a program, in the order that their datasets impose.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::transform::Descriptor;

/// A transform's place in its graph. Ids ascend in the order to run them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TransformId(usize);

pub(crate) struct Graph {
    /// Each after all that it reads from.
    transforms: Vec<&'static Descriptor>,
    producers: HashMap<Handle, TransformId>,
}

impl Graph {
    /// Every transform that is linked into the program.
    pub fn registered() -> Result<Self> {
        let mut transforms = Vec::from_iter(Descriptor::all());
        if transforms.is_empty() {
            bail!(
                InvalidGraph,
                "this program has no transforms; put `#[transform_df]` on a function, and if they are in a \
                 library crate, link it with `use that_crate as _;`"
            );
        }
        // The linker's order is arbitrary; this one is the same in every build.
        transforms
            .sort_by_key(|transform| (transform.module, transform.file, transform.line, transform.name));
        Self::of(transforms)
    }

    fn of(transforms: Vec<&'static Descriptor>) -> Result<Self> {
        let mut writers: BTreeMap<Handle, Vec<usize>> = BTreeMap::new();
        for (id, transform) in transforms.iter().enumerate() {
            for output in transform.outputs() {
                writers.entry(output).or_default().push(id);
            }
        }
        let mut lineage = DiGraph::<(), Handle>::new();
        let nodes: Vec<NodeIndex> = transforms.iter().map(|_| lineage.add_node(())).collect();
        for (reader, transform) in transforms.iter().enumerate() {
            for source in transform.sources() {
                for &writer in writers.get(&source).into_iter().flatten() {
                    lineage.add_edge(nodes[writer], nodes[reader], source.clone());
                }
            }
        }

        let problems: Vec<String> =
            [shared_names(&transforms), shared_outputs(&transforms, &writers), cycles(&transforms, &lineage)]
                .concat();
        if !problems.is_empty() {
            bail!(InvalidGraph, "{}", problems.join("\n"));
        }
        let transforms: Vec<_> = in_order(&lineage).into_iter().map(|id| transforms[id]).collect();
        let outputs = |(id, transform): (usize, &&Descriptor)| {
            transform.outputs().into_iter().map(move |output| (output, TransformId(id)))
        };
        Ok(Self { producers: transforms.iter().enumerate().flat_map(outputs).collect(), transforms })
    }

    pub fn transforms(&self) -> &[&'static Descriptor] {
        &self.transforms
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = TransformId> + use<> {
        (0..self.transforms.len()).map(TransformId)
    }

    pub fn transform(&self, id: TransformId) -> &'static Descriptor {
        self.transforms[id.0]
    }

    pub fn producer(&self, dataset: &Handle) -> Option<TransformId> {
        self.producers.get(dataset).copied()
    }

    /// The transforms that read any of `datasets`, directly or not.
    pub fn downstream_of(&self, datasets: impl IntoIterator<Item = Handle>) -> BTreeSet<TransformId> {
        let (mut reached, mut readers) = (BTreeSet::from_iter(datasets), BTreeSet::new());
        for (id, transform) in self.ids().zip(&self.transforms) {
            if transform.sources().iter().any(|source| reached.contains(source)) {
                readers.insert(id);
                reached.extend(transform.outputs());
            }
        }
        readers
    }

    /// Every dataset and model that is read or written.
    pub fn datasets(&self) -> BTreeSet<Handle> {
        self.transforms
            .iter()
            .flat_map(|transform| [transform.sources(), transform.outputs()].concat())
            .collect()
    }
}

fn shared_names(transforms: &[&Descriptor]) -> Vec<String> {
    let mut seen = HashMap::new();
    let clash = |transform: &&Descriptor| {
        let earlier = seen.insert(transform.full_name(), transform.located())?;
        Some(format!("{earlier} and {} have the same name; rename one", transform.located()))
    };
    transforms.iter().filter_map(clash).collect()
}

fn shared_outputs(transforms: &[&Descriptor], writers: &BTreeMap<Handle, Vec<usize>>) -> Vec<String> {
    let describe = |(dataset, writers): (&Handle, &Vec<usize>)| {
        let names: Vec<String> = writers.iter().map(|&id| transforms[id].located()).collect();
        format!(
            "`{dataset}` is written by {}; a dataset has one producer, so give each its own",
            names.join(" and by ")
        )
    };
    writers.iter().filter(|(_, writers)| writers.len() > 1).map(describe).collect()
}

fn cycles(transforms: &[&Descriptor], lineage: &DiGraph<(), Handle>) -> Vec<String> {
    let mut problems = Vec::new();
    for mut knot in petgraph::algo::kosaraju_scc(lineage) {
        knot.sort();
        // Any walk inside a strongly connected component comes back on itself.
        let mut walk: Vec<(NodeIndex, &Handle)> = Vec::new();
        let mut at = knot[0];
        while walk.iter().all(|(visited, _)| *visited != at) {
            let Some((next, edge)) = knot.iter().find_map(|&next| Some((next, lineage.find_edge(at, next)?)))
            else {
                break;
            };
            walk.push((at, &lineage[edge]));
            at = next;
        }
        let steps = walk.iter().skip_while(|(visited, _)| *visited != at);
        let steps: String = steps
            .map(|(node, dataset)| format!("{} -> {dataset} -> ", transforms[node.index()].located()))
            .collect();
        if !steps.is_empty() {
            problems.push(format!(
                "the transforms form a cycle: {steps}`{}`; to read its own output, a transform uses `previous()` \
                 under `#[incremental]`",
                transforms[at.index()].short_name()
            ));
        }
    }
    problems
}

/// A topological order that keeps to the order of the source where it is free to.
fn in_order(lineage: &DiGraph<(), Handle>) -> Vec<usize> {
    let mut waiting_for: Vec<usize> = lineage
        .node_indices()
        .map(|node| lineage.neighbors_directed(node, Direction::Incoming).count())
        .collect();
    let mut ready: BinaryHeap<_> = lineage.externals(Direction::Incoming).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node.index());
        for reader in lineage.neighbors(node) {
            waiting_for[reader.index()] -= 1;
            if waiting_for[reader.index()] == 0 {
                ready.push(Reverse(reader));
            }
        }
    }
    order
}
