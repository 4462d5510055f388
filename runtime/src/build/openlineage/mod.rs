//! Tells an OpenLineage collector of each run. Nothing here can fail a build, or hold one up for long.

mod event;
mod transport;

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;

pub(super) use self::event::{EventKind, RunEvents};
use self::transport::Transport;
use crate::error::{Error, Result, error};

/// Where events go, and what they call this lake.
pub(crate) struct OpenLineage {
    transport: Result<Transport>,
    /// Of the datasets.
    namespace: String,
}

impl OpenLineage {
    /// `None` unless the environment or an `openlineage.yml` names a transport.
    pub fn configured(namespace: String) -> Option<Arc<Self>> {
        Transport::find().transpose().map(|transport| Arc::new(Self { transport, namespace }))
    }
}

/// The events of one build. They are sent in order from a thread of their own, until one fails.
pub(crate) struct LineageEvents {
    settings: Arc<OpenLineage>,
    /// What follows each name on a branch, so that its runs are not taken for the trunk's.
    suffix: String,
    courier: Mutex<Option<Courier>>,
}

struct Courier {
    events: Sender<Value>,
    outcome: Receiver<Result<()>>,
}

impl LineageEvents {
    pub fn new(settings: Arc<OpenLineage>, suffix: String) -> Self {
        Self { settings, suffix, courier: Mutex::default() }
    }

    fn send(&self, event: Value) {
        let mut courier = self.courier.lock().unwrap_or_else(PoisonError::into_inner);
        let courier = courier.get_or_insert_with(|| {
            let ((events, queue), (report, outcome), settings) =
                (channel(), channel(), self.settings.clone());
            let deliver = move || {
                _ = report
                    .send(settings.transport.as_ref().map_err(Error::clone).and_then(|to| to.deliver(queue)))
            };
            // A thread that cannot start is reported as one that did not finish.
            let _ = std::thread::Builder::new().name("lakeform-lineage".to_owned()).spawn(deliver);
            Courier { events, outcome }
        });
        // The courier has stopped at an error, which `finish` reports.
        let _ = courier.events.send(event);
    }

    /// Waits a little for those that are on their way. Returns a warning if any was not delivered.
    pub fn finish(&self) -> Option<String> {
        let Courier { events, outcome } =
            self.courier.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        drop(events);
        let patience = self.settings.transport.as_ref().map_or(Duration::ZERO, Transport::timeout)
            + Duration::from_secs(1);
        let failure = outcome
            .recv_timeout(patience)
            .unwrap_or_else(|_| Err(error!(Remote, "the collector is too slow")))
            .err()?;
        Some(format!("OpenLineage did not get all of this build's events: {failure}"))
    }
}

impl Drop for LineageEvents {
    /// A build that ends in an error still tells of the run that failed.
    fn drop(&mut self) {
        self.finish();
    }
}
