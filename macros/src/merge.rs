//! The rules for the options of `mode = merge` and `mode = history`.

use syn::LitStr;

use crate::errors::Errors;
use crate::model::{BindingOptions, Mode};

pub fn validate(options: &BindingOptions, errors: &mut Errors) {
    let BindingOptions { keys, sequence_by, delete_when, track, protected, .. } = options;
    let Some((mode @ (Mode::Merge | Mode::History), tokens)) = &options.mode else {
        for key in [sequence_by.as_ref().map(|by| &by.key), delete_when.as_ref().map(|when| &when.key)]
            .into_iter()
            .flatten()
        {
            errors.at(
                key,
                format!("`{key}` is for `mode = merge` or `mode = history`; choose one, or remove it"),
            );
        }
        track.iter().for_each(|track| {
            errors.at(&track.key, "`track` is for `mode = history`; choose it, or remove this")
        });
        return;
    };
    if keys.is_none() {
        errors.at(tokens, "this mode matches rows by key; add `keys = [\"id\"]`");
    }
    match (mode, sequence_by, delete_when) {
        (Mode::Merge, None, _) => errors.at(
            tokens,
            "a merge keeps the latest row of each key; add `sequence_by = \"updated_at\"`, or use `mode = upsert`",
        ),
        (_, None, Some(when)) => errors.at(
            &when.key,
            "without `sequence_by` the frame is the whole state, so a key ends by being absent; add `sequence_by`, or \
             filter those rows out",
        ),
        _ => {}
    }
    if let Some(track) = track.as_ref().filter(|_| !options.is_history_of_states()) {
        errors.at(
            &track.key,
            "`track` is for `mode = history` without `sequence_by`, since every event counts; remove it",
        );
    }
    if let Some(protected) =
        protected.as_ref().filter(|protected| !protected.value && options.is_history_of_states())
    {
        errors.at(&protected.key, "a history without `sequence_by` cannot be computed again, so it is always protected; remove this");
    }
    let is_key =
        |name: &&LitStr| keys.iter().flat_map(|keys| &keys.literals).any(|key| key.value() == name.value());
    for name in sequence_by.iter().flat_map(|by| &by.value.literals).filter(is_key) {
        errors.at(
            name,
            format!(
                "`{}` is a key, so it cannot order the rows of one key; take it out of one list",
                name.value()
            ),
        );
    }
    if let Some(text) = delete_when.as_ref().and_then(|when| crate::options::string(&when.value)) {
        errors.at(text, "`delete_when` is a Polars expression, such as `col(\"op\").eq(lit(\"D\"))`");
    }
}
