//! Runs the tasks one after the other in this process, which is how `verify` tries a split.

use std::fs;

use super::Spreader;
use super::job::{Job, Plan, Report};
use super::task::perform;
use crate::error::Result;
use crate::transform::Descriptor;

pub(crate) struct InPlace {
    pub tasks: u64,
}

impl Spreader for InPlace {
    fn name(&self) -> String {
        "this machine".to_owned()
    }

    fn task_count(&self, _: u64, _: u64) -> u64 {
        self.tasks
    }

    fn run(&self, transform: &Descriptor, job: &Job, plan: &Plan) -> Result<Vec<Report>> {
        let root = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
        let folder_of = |task: &str| root.path().join(task);
        for task in 0..plan.tasks.len() {
            fs::create_dir_all(folder_of(&task.to_string()).join("in"))?;
        }
        for (at, task) in plan.scatter.iter().enumerate() {
            perform(transform, job.clone(), task.clone(), root.path())?;
            for file in fs::read_dir(root.path().join("out"))? {
                let file = file?;
                if let Some((task, number)) = file.file_name().to_string_lossy().split_once('-') {
                    fs::rename(file.path(), folder_of(task).join(format!("in/{at:09}-{number}")))?;
                }
            }
        }
        plan.tasks
            .iter()
            .enumerate()
            .map(|(at, task)| perform(transform, job.clone(), task.clone(), &folder_of(&at.to_string())))
            .collect()
    }
}
