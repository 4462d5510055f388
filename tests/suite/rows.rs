//! `#[derive(Row)]`, and `schema = R` on an output.

use lakeform::Text;
use lakeform::chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use lakeform::prelude::*;

use crate::support::*;

#[derive(Row, Clone, Debug, PartialEq)]
struct Place {
    city: String,
    since: Option<NaiveDate>,
}

#[derive(Row, Clone, Debug, PartialEq)]
struct Blank {
    note: Option<String>,
}

#[derive(Row, Clone, Debug, PartialEq)]
struct Everything {
    #[row(rename = "Order ID")]
    id: u64,
    r#type: i8,
    ratio: f32,
    ok: bool,
    bytes: Vec<u8>,
    price: Decimal<10, 2>,
    day: NaiveDate,
    time: NaiveTime,
    local: NaiveDateTime,
    instant: Option<DateTime<Utc>>,
    tags: Option<Vec<Option<String>>>,
    grid: Vec<Vec<i32>>,
    prices: Vec<Decimal<5, 1>>,
    instants: Vec<DateTime<Utc>>,
    home: Option<Place>,
    visits: Vec<Place>,
    blank: Option<Blank>,
}

fn everything() -> Result<Vec<Everything>> {
    let instant = DateTime::from_timestamp_micros(1_709_202_600_123_456).unwrap();
    let place = Place { city: "Brest".into(), since: Some(instant.date_naive()) };
    let full = Everything {
        id: u64::MAX,
        r#type: -3,
        ratio: 0.5,
        ok: true,
        bytes: vec![0, 255],
        price: "-19.99".parse()?,
        day: NaiveDate::from_ymd_opt(1600, 2, 29).unwrap(),
        time: instant.time(),
        local: instant.naive_utc(),
        instant: Some(instant),
        tags: Some(vec![Some("a".into()), None]),
        grid: vec![vec![1, 2], vec![], vec![3]],
        prices: vec!["1.5".parse()?],
        instants: vec![instant],
        home: Some(place.clone()),
        visits: vec![place.clone(), Place { since: None, ..place }],
        blank: Some(Blank { note: None }),
    };
    let (bytes, grid, prices, instants, visits) = Default::default();
    let (instant, tags, home, blank) = Default::default();
    let bare =
        Everything { bytes, grid, prices, instants, visits, instant, tags, home, blank, ..full.clone() };
    Ok(vec![bare.clone(), full.clone(), bare, full])
}

#[test]
fn every_kind_of_field_comes_back_the_same_whole_sliced_or_streamed() -> Result<()> {
    let (client, rows) = (client(), everything()?);
    let frame = Everything::to_frame(&rows)?;
    assert_eq!(**frame.schema(), Everything::schema());
    assert_eq!(Everything::from_frame(&frame.slice(1, 2))?, rows[1..3]);
    assert_eq!(**Everything::to_frame(&[])?.schema(), Everything::schema());

    client.write("t.all", rows.clone(), WriteMode::Replace)?;
    let view = client.view("t.all")?;
    assert_eq!(view.rows::<Everything>()?, rows);
    assert_eq!(view.chunk_size(3).iter_rows::<Everything>()?.collect::<Result<Vec<_>>>()?, rows);
    let ids = view.lazy()?.select([Everything::col().id(), Everything::col().r#type()]).limit(1);
    assert_frames_equal(ids, df!("Order ID" => [u64::MAX], "type" => [-3i8]));
    Ok(())
}

#[derive(Row, Debug, PartialEq)]
struct Reading {
    id: i64,
    value: f64,
}

#[transform_df(readings = Input("t.readings"), doubled = Output("t.doubled"))]
fn double(readings: Rows<Reading>) -> Rows<Reading> {
    readings.filter_rows(|row| row.id % 2 == 0).map_rows(|row| Reading { value: row.value * 2.0, ..row })
}

#[incremental]
#[transform_df(readings = Input("t.readings"), low = Output("t.low"), high = Output("t.high"))]
fn divide(Added(readings): Added<Vec<Reading>>) -> divide::Outputs<Vec<Reading>, Rows<Reading>> {
    let (low, high): (Vec<_>, Vec<_>) = readings.into_iter().partition(|row| row.value < 1.0);
    divide::Outputs { low, high: Rows::new(high.into_iter().map(Ok)) }
}

#[test]
pub fn rows_arrive_and_are_returned_and_narrower_types_widen() -> Result<()> {
    let client = client();
    let ids: Vec<i32> = (0..70_000).collect();
    let readings = df!("other" => &ids, "value" => vec![1.5f32; 70_000], "id" => &ids);
    client.write("t.readings", readings, WriteMode::Replace)?;
    assert_eq!(double::run(&client)?.rows_written(), 35_000);
    assert_eq!(client.view("t.doubled")?.rows::<Reading>()?[34_999], Reading { id: 69_998, value: 3.0 });

    client.write("t.readings", [Reading { id: 1, value: 0.0 }], WriteMode::Replace)?;
    double::run(&client)?;
    assert_frames_equal(client.read("t.doubled"), Vec::<Reading>::new());
    Ok(())
}

#[test]
fn several_outputs_take_rows_and_streams() -> Result<()> {
    let client = client();
    for (id, value) in [(1, 0.5), (2, 5.0), (3, 7.0)] {
        client.write("t.readings", [Reading { id, value }], WriteMode::Append)?;
        divide::run(&client)?;
    }
    assert_eq!((ids(&client, "t.low"), ids(&client, "t.high")), (vec![1], vec![2, 3]));
    Ok(())
}

#[derive(Row, Debug, PartialEq)]
struct Note {
    id: i64,
    text: Option<Text>,
}

fn even_notes(notes: Rows<Note>) -> Rows<Note> {
    notes.par_filter_rows(|note| note.id % 2 == 0).par_map_rows(|note| Note { id: note.id * 3, ..note })
}

#[test]
fn rows_on_all_cores_are_those_of_polars_in_their_order() -> Result<()> {
    let client = client();
    // Around the sizes of a slab and of a wave.
    for count in [0i64, 1, 1023, 1025, 32_768, 100_003] {
        let texts =
            (0..count).map(|id| (id % 7 != 0).then(|| "é".repeat(id as usize % 19) + &id.to_string()));
        let notes = df!("id" => Vec::from_iter(0..count), "text" => Vec::from_iter(texts))?;
        let even = notes.clone().lazy().filter((col("id") % lit(2)).eq(lit(0)));
        let expected = even.with_column(col("id") * lit(3i64)).collect()?;
        client.write("t.notes", &notes, WriteMode::Replace)?;
        let stream = || client.view("t.notes")?.chunk_size(5000).iter_rows::<Note>();
        let sources = || Result::<_>::Ok([stream()?, stream()?.map_rows(|note| note)]);
        for notes in sources()? {
            client.write("t.even", even_notes(notes), WriteMode::Replace)?;
            assert_frames_equal(client.read("t.even"), &expected);
        }
        for mut notes in sources()? {
            // A stream may have been started, in either form.
            let first = notes.next().transpose()?;
            let mut rest = even_notes(notes);
            let second = rest.next().transpose()?;
            let others = rest.par_map_rows(|note| note).collect::<Result<Vec<_>>>()?;
            assert_frames_equal(Vec::from_iter(first.into_iter().chain(second).chain(others)), &expected);
        }
    }
    Ok(())
}

#[transform_df(readings = Input("t.readings"), kept = Output("t.kept"))]
fn careless_on_all_cores(readings: Rows<Reading>) -> Vec<Reading> {
    readings.par_filter_rows(|row| 1 / (row.id + 1) < 2).flatten().collect()
}

#[test]
fn an_error_or_a_panic_on_another_core_fails_the_run() -> Result<()> {
    let client = client();
    client.write("t.readings", df!("id" => [1, 2], "value" => [Some(1.0), None]), WriteMode::Replace)?;
    assert_fails(careless_on_all_cores::run(&client), ErrorKind::InvalidData, &["`value` is null in row 2"]);
    client.write("t.readings", df!("id" => [1, -1], "value" => [1.0, 2.0]), WriteMode::Replace)?;
    assert!(
        careless_on_all_cores::run(&client).is_err_and(|error| error.to_string().contains("divide by zero"))
    );

    let rows = (0..5000).map(|id| if id == 3000 { Err(Error::msg("bad row")) } else { Ok(id) });
    let seen = Vec::from_iter(Rows::new(rows).par_map_rows(|id| id).map(Result::ok));
    assert_eq!(seen, Vec::from_iter((0..3000).map(Some).chain([None])));
    Ok(())
}

#[test]
fn a_mismatch_names_every_column_with_both_types() -> Result<()> {
    let client = client();
    client.write("t.readings", df!("id" => ["1"], "valeu" => [1.0]), WriteMode::Replace)?;
    let phrases =
        ["`t.readings`", "column `id` is str, and `Reading` has it as i64", "did you mean `valeu`?"];
    assert_fails(double::run(&client), ErrorKind::Schema, &phrases);
    let lossy = Reading::from_frame(&df!("id" => [1], "value" => [1i64])?);
    assert_fails(lossy, ErrorKind::Schema, &["`value` is i64, and `Reading` has it as f64"]);
    Ok(())
}

#[transform_df(readings = Input("t.readings", chunk_size = 2), kept = Output("t.kept"))]
fn careless(readings: Rows<Reading>) -> Vec<Reading> {
    readings.flatten().collect()
}

#[test]
fn a_null_names_its_row_and_fails_the_run_even_if_ignored() -> Result<()> {
    let client = client();
    let readings = df!("id" => [1, 2, 3, 4], "value" => [Some(1.0), Some(2.0), Some(3.0), None]);
    client.write("t.readings", readings, WriteMode::Replace)?;
    assert_fails(careless::run(&client), ErrorKind::InvalidData, &["column `value` is null in row 4"]);
    assert_fails(client.read("t.kept"), ErrorKind::NotFound, &[]);
    Ok(())
}

#[test]
fn a_nested_null_names_its_path_and_the_outer_row() -> Result<()> {
    #[derive(Row)]
    struct Loose {
        homes: Option<Vec<Option<Blank>>>,
    }
    #[derive(Row, Debug)]
    struct Noted {
        note: String,
    }
    #[derive(Row, Debug)]
    struct Strict {
        homes: Option<Vec<Option<Noted>>>,
    }
    let home = |note: Option<&str>| Some(Blank { note: note.map(str::to_owned) });
    let homes = [None, Some(vec![None, home(Some("x"))]), Some(vec![]), Some(vec![None, home(None)])];
    let frame = Loose::to_frame(&homes.map(|homes| Loose { homes }))?;
    assert_fails(Strict::from_frame(&frame), ErrorKind::InvalidData, &["`homes[].note` is null in row 4"]);
    assert_eq!(Strict::from_frame(&frame.head(Some(3)))?.len(), 3);
    Ok(())
}

#[incremental]
#[transform(source = Input("t.loose"), held = Output("t.held", schema = Reading))]
fn hold(source: TransformInput, held: IncrementalOutput) -> Result<()> {
    assert_eq!(**held.previous().dataframe()?.schema(), Reading::schema());
    assert_eq!(held.previous().rows::<Reading>()?.len() as u64, held.previous().count()?);
    held.write_dataframe(source.lazy())
}

#[test]
pub fn an_output_is_held_to_its_struct() -> Result<()> {
    let client = client();
    let attempt = |frame| client.write("t.loose", frame, WriteMode::Replace).and_then(|_| hold::run(&client));
    assert_fails(
        attempt(df!("id" => [1], "value" => [1.0], "x" => [1])),
        ErrorKind::Schema,
        &["`x` is not in `Reading`"],
    );
    assert_fails(attempt(df!("id" => [1.5], "value" => [1.0])), ErrorKind::Schema, &["`id` is f64"]);
    assert_fails(attempt(df!("id" => [1])), ErrorKind::Schema, &["needs a column `value`"]);
    let with_null = df!("id" => [Some(1), None], "value" => [1.0, 2.0]);
    assert_fails(attempt(with_null), ErrorKind::InvalidData, &["`t.held`", "`id` is null in row 2"]);
    assert_fails(client.read("t.held"), ErrorKind::NotFound, &[]);
    attempt(df!("value" => [1], "id" => [2]))?;
    assert_frames_equal(client.read("t.held"), [Reading { id: 2, value: 1.0 }]);
    Ok(())
}

#[test]
fn a_decimal_reads_and_prints_without_loss() {
    let read = |text: &str| text.parse::<Decimal<4, 2>>().map(|number| number.to_string()).ok();
    let good = ["-0.05", "12.3", ".5", "-.5", "+7", "1.500"].map(read).map(Option::unwrap);
    assert_eq!(good, ["-0.05", "12.30", "0.50", "-0.50", "7.00", "1.50"]);
    assert_eq!(["", "-", ".", "100", "1.005", "1e2", "1.-5", "x"].map(read), [const { None }; 8]);
}
