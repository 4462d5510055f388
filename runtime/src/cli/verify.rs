//! `verify`.

use lakeform_syntax::suggest::near_or_choices;
use serde_json::json;

use super::Exit;
use super::args::VerifyArguments;
use super::check::seeds;
use super::output::{Output, error_json, note};
use super::progress::Activity;
use crate::build::Graph;
use crate::client::Client;
use crate::client::verify::{Replays, VerifyOptions, obstacle};
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::text::{self, Table};

pub(super) fn run(arguments: &VerifyArguments, mut client: Client, out: &mut Output) -> Result<Exit> {
    let (graph, scope) = (Graph::registered()?, &arguments.scope);
    let selection = scope.selection(&graph)?;
    if let Some(stray) = arguments.ignore.iter().find(|handle| graph.producer(handle).is_none()) {
        let outputs: Vec<Handle> =
            graph.transforms().iter().flat_map(|transform| transform.outputs()).collect();
        let advice = near_or_choices(stray.as_str(), outputs.iter().map(Handle::as_str));
        bail!(InvalidArgument, "`--ignore` names `{stray}`, which no transform writes{advice}");
    }
    client.set_text_parameters(&scope.parameters);
    let seed = arguments.seed.unwrap_or_else(|| uuid::Uuid::new_v4().as_u64_pair().1 % 1_000_000);
    let options = VerifyOptions { seed, ignored: arguments.ignore.iter().map(Handle::to_string).collect() };
    let mut stand_ins = client.stand_ins_for(&seeds(&client, &graph)?)?;

    let (mut table, mut entries, mut is_sound) =
        (Table::new(["TRANSFORM", "RESULT", "NOTE"]), Vec::new(), true);
    for transform in selection
        .all
        .iter()
        .map(|&id| graph.transform(id))
        .filter(|transform| transform.goes_on_from_last_run() || transform.split_input().is_some())
    {
        let is_ignored = transform.outputs().iter().all(|output| arguments.ignore.contains(output));
        let mut entry = json!({ "transform": transform.full_name() });
        let (outcome, why) = if let Some(why) =
            obstacle(transform).or(is_ignored.then_some("its outputs are ignored"))
        {
            ("skipped", why.to_owned())
        } else {
            let activity = Activity::start(format!("verifying {}", transform.short_name()));
            let verified = client
                .build_missing_inputs(&graph, transform, &mut stand_ins)
                .and_then(|()| client.verify(transform, &stand_ins, &options));
            drop(activity);
            match verified {
                Ok(Replays { runs, incremental_runs }) if transform.maintained.is_some() => {
                    ("equal", format!("{}, {incremental_runs} of them maintained", text::count(runs, "run")))
                }
                Ok(Replays { runs, .. }) => ("equal", text::count(runs, "run")),
                Err(error) => {
                    note(format_args!("error: {error}"));
                    (is_sound, entry["error"]) = (false, error_json(&error));
                    ("failed", "see the error above".to_owned())
                }
            }
        };
        table.row([&transform.short_name(), outcome, &why]);
        (entry["outcome"], entry["note"]) = (json!(outcome), json!(why));
        entries.push(entry);
    }
    let text = || match entries.len() {
        0 => "Nothing to verify: no incremental or split transform is selected".to_owned(),
        _ => format!("{table}\n`--seed {seed}` repeats these slices"),
    };
    out.verdict(is_sound, || json!({ "seed": seed, "transforms": entries }), text)
}
