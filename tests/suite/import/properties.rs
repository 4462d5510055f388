//! Seeded properties of the parsers. `tests/fuzz/run` runs the same entry points under coverage.

use lakeform::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::read_table;
use crate::support::*;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Text made of the pieces that a parser cares about.
fn jumble(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn any_table_survives_any_dialect(
        rows in prop::collection::vec((any::<i64>(), "x[a-cé\",;|\t\r\n ]{0,6}", -1e9..1e9f64), 1..12),
        separator in prop::sample::select(&[",", ";", "\t", "|"][..]),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"][..]),
        top in prop::sample::select(&["", "\u{feff}", "A title\n", "A title\n\n"][..]),
    ) {
        let mut text = format!("{top}{}", ["id", "note", "amount"].join(separator));
        for (id, note, amount) in &rows {
            let fields = [id.to_string(), format!("\"{}\"", note.replace('"', "\"\"")), format!("{amount:?}")];
            text = [&text, line_end, &fields.join(separator)].concat();
        }
        let expected = df!(
            "id" => rows.iter().map(|row| row.0).collect::<Vec<_>>(),
            "note" => rows.iter().map(|row| row.1.as_str()).collect::<Vec<_>>(),
            "amount" => rows.iter().map(|row| row.2).collect::<Vec<_>>(),
        )?;
        assert_same(&read_table("in.csv", text, &ReadOptions::new())?, &expected);
    }

    #[test]
    fn any_text_is_a_table_or_a_plain_error(
        csv in jumble(&["a", "1", ",", ";", "\"", "\n", "\r", " ", ".", "/", ":", "é", "-", "2024", "sep=", "Jan"]),
        json in jumble(&["{", "}", "[", "]", "\"a\":", "\"b\":", ",", "1", "\"x\"", "null", "NaN", "\\", "\n", "{\"a\":"]),
    ) {
        for (name, text) in [("in.csv", csv), ("in.json", json)] {
            if let Err(error) = read_table(name, text, &ReadOptions::new()) {
                prop_assert_eq!(error.kind(), ErrorKind::InvalidData, "{}", error);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_valid_handle_has_one_dot_and_nothing_that_needs_quoting(
        text in jumble(&["a", "B", "1", "_", "-", ".", ":", "@", "/", "'", " ", "é"]),
    ) {
        if lakeform_syntax::handle::validate(&text).is_ok() {
            prop_assert!(text.matches('.').count() == 1 && !text.contains(['/', '\'', ':', '@', ' ']));
        }
    }

    #[test]
    fn a_script_that_parses_is_written_as_itself(
        text in jumble(&["addrep,a,", "drop,", "rename,a,", "missing,b,", "\n", "``", ",", "a", "1", "+", "(", ")", "'", "upper("]),
    ) {
        if let Ok(script) = SchemaTransform::parse(&text) {
            let written = script.to_script()?;
            prop_assert_eq!(SchemaTransform::parse(&written)?.to_script()?, written);
        }
    }
}
