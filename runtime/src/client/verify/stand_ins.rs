//! Makes, in scratch lakes, the inputs that the real store does not have yet.

use super::StandIns;
use crate::build::Graph;
use crate::client::{Client, SeedFile};
use crate::error::Result;
use crate::transform::Descriptor;

impl Client {
    /// The files under `data/` that a build would load first.
    pub(crate) fn stand_ins_for(&self, seeds: &[SeedFile]) -> Result<StandIns> {
        let (mut stand_ins, scratch) = (StandIns::new(), self.scratch()?);
        for seed in seeds {
            if let Some(fingerprint) = self.seed_change(seed)? {
                scratch.load_seed(seed, fingerprint)?;
                stand_ins.insert(seed.handle.clone(), scratch.view(seed.handle.as_str())?.contents()?);
            }
        }
        Ok(stand_ins)
    }

    /// Builds the inputs that have never been built.
    pub(crate) fn build_missing_inputs(
        &self,
        graph: &Graph,
        transform: &Descriptor,
        stand_ins: &mut StandIns,
    ) -> Result<()> {
        let sources = transform.sources();
        for (source, pin) in sources.iter().zip(self.store().pin(&sources, &transform.models())?) {
            let is_missing = pin.is_none_or(|pin| pin.contents.is_none()) && !stand_ins.contains_key(source);
            if let Some(producer) =
                graph.producer(source).filter(|_| is_missing).map(|id| graph.transform(id))
            {
                self.build_missing_inputs(graph, producer, stand_ins)?;
                let built = self.try_in_full(producer, stand_ins)?;
                stand_ins.extend(built);
            }
        }
        Ok(())
    }
}
