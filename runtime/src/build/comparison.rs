//! Whether the present code and parameters would give what a checkpoint's run gave on the same inputs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lakeform_syntax::suggest::quoted;
use serde_json::{Map, Value};

use super::fingerprint::{Probe, declaration};
use super::{Build, PinnedBindings, code};
use crate::disk::Digest;
use crate::error::Result;
use crate::plan::{self, Opacity};
use crate::store::{Checkpoint, CheckpointId, Code, ParameterDigests, VoidRun};
use crate::transform::{AskedParameters, Descriptor};

pub(super) enum Comparison {
    /// With what the checkpoint may say from now on, so that the body need not be called again.
    Same(Box<Code>, ParameterDigests),
    /// With the reason.
    Changed(String),
}

/// What one build has learnt without running anything.
#[derive(Default)]
pub(crate) struct Findings {
    /// By the checkpoint and the transform's full name. A build asks before its claim, and again after it.
    probes: Mutex<HashMap<(Option<CheckpointId>, String), Probe>>,
    amendments: Mutex<HashMap<Option<CheckpointId>, Checkpoint>>,
}

impl Findings {
    pub(super) fn amend(&self, checkpoint: Checkpoint) {
        locked(&self.amendments).insert(checkpoint.id, checkpoint);
    }

    pub(super) fn take_amendments(&self) -> Vec<Checkpoint> {
        locked(&self.amendments).drain().map(|(_, checkpoint)| checkpoint).collect()
    }
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Build<'_> {
    /// All of the present code but its plans.
    pub(super) fn code(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        earlier: Option<&Code>,
    ) -> Result<Code> {
        let configured = transform.models().into_iter().filter_map(|model| {
            Some((model.to_string(), self.resources.model_parameters.get(&model)?.clone().into()))
        });
        let settings: Map<String, Value> = configured.collect();
        Ok(Code {
            executable: code::fingerprint(earlier.map(|earlier| &earlier.executable))?,
            version: transform.code_version,
            declaration: Some(declaration(transform, pins)),
            model_settings: (!settings.is_empty())
                .then(|| Digest::of_bytes(Value::from(settings).to_string().as_bytes())),
            library: plan::library(),
            plans: None,
            void_run: None,
            follows_feed: earlier.and_then(|earlier| earlier.follows_feed),
            is_auto: transform.maintained.is_some(),
            cursor_marks: earlier.map(|earlier| earlier.cursor_marks.clone()).unwrap_or_default(),
            maintained: earlier.and_then(|earlier| earlier.maintained.clone()),
        })
    }

    pub(super) fn remember_void_run(&self, last: &Checkpoint, asked: &AskedParameters) -> Result<()> {
        let executable = code::fingerprint(Some(&last.code.executable))?.digest;
        let void_run = Some(VoidRun { executable, parameters: self.info.parameters.digests(asked) });
        self.findings.amend(Checkpoint { code: Code { void_run, ..last.code.clone() }, ..last.clone() });
        Ok(())
    }

    /// Whether the present code and parameters are known to be cumulative, though the last run was not.
    pub(super) fn would_be_void(&self, last: &Checkpoint) -> Result<bool> {
        let Some(void) = &last.code.void_run else {
            return Ok(false);
        };
        Ok(self.info.parameters.changed_since(&void.parameters).is_empty()
            && code::fingerprint(Some(&last.code.executable))?.digest == void.executable)
    }

    pub(super) fn compare(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        checkpoint: &Arc<Checkpoint>,
    ) -> Result<Comparison> {
        let changed = |reason: &str| Ok(Comparison::Changed(reason.to_owned()));
        let old = &checkpoint.code;
        let new = Code { plans: old.plans.clone(), ..self.code(transform, pins, Some(old))? };
        let Some(old_plans) = &old.plans else {
            return changed("the code changed");
        };
        if new.version != old.version {
            let [old, new] =
                [old.version, new.version].map(|at| at.map_or("none".to_owned(), |at| at.to_string()));
            return changed(&format!("`code_version` went from {old} to {new}"));
        }
        if new.declaration != old.declaration {
            return changed("its bindings or their options changed");
        }
        if new.model_settings != old.model_settings {
            return changed("its model's parameters changed");
        }
        let other_parameters = match self.info.parameters.changed_since(&checkpoint.parameters).as_slice() {
            [] => None,
            names @ [_] => Some(format!("the parameter {} changed", quoted(names))),
            names => Some(format!("the parameters {} changed", quoted(names))),
        };

        let is_same_function = new.executable.digest == old.executable.digest
            && checkpoint.author == Some(transform.full_name());
        if !is_same_function {
            let probe = match old_plans {
                Ok(_) => self.probe_once(transform, pins, checkpoint)?,
                Err(opacity) => Probe { plans: Err(*opacity), asked: Default::default() },
            };
            match probe.plans {
                Ok(_) if new.library != old.library => return changed("Lakeform or Polars changed"),
                // The call had the present parameters, so they are in the comparison.
                Ok(_) if probe.plans == *old_plans => {
                    return Ok(Comparison::Same(Box::new(new), self.info.parameters.digests(&probe.asked)));
                }
                Ok(_) => {
                    return changed(other_parameters.as_deref().unwrap_or("its plan or its checks changed"));
                }
                // The author's word stands for the executable, unless a body that gave a plan now fails.
                Err(opacity)
                    if new.version.is_some() && (opacity != Opacity::NoPlan || old_plans.is_err()) => {}
                Err(opacity) => return changed(&format!("the code changed, and {opacity}")),
            }
        }
        Ok(match other_parameters {
            Some(reason) => Comparison::Changed(reason),
            // Its plans were not seen again, so they hold for the old library only.
            None => Comparison::Same(
                Box::new(Code { library: old.library.clone(), ..new }),
                checkpoint.parameters.clone(),
            ),
        })
    }

    fn probe_once(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        checkpoint: &Arc<Checkpoint>,
    ) -> Result<Probe> {
        let key = (checkpoint.id, transform.full_name());
        if let Some(known) = locked(&self.findings.probes).get(&key) {
            return Ok(known.clone());
        }
        let probe =
            self.probe(transform, pins, transform.incremental.as_ref().map(|_| checkpoint.clone()))?;
        locked(&self.findings.probes).insert(key, probe.clone());
        Ok(probe)
    }
}
