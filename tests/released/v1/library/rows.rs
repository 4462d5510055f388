//! Typed rows and decimals.

use lakeform::chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use lakeform::prelude::*;

use crate::support::*;

#[derive(Clone, Debug, Default, PartialEq, Row)]
struct Line {
    #[row(rename = "Line ID")]
    id: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Row)]
struct Every {
    int8: i8,
    int16: i16,
    int32: i32,
    int64: i64,
    int128: i128,
    uint8: u8,
    uint16: u16,
    uint32: u32,
    uint64: u64,
    uint128: u128,
    single: f32,
    double: f64,
    truth: bool,
    text: String,
    bytes: Vec<u8>,
    day: NaiveDate,
    time: NaiveTime,
    local: NaiveDateTime,
    instant: DateTime<Utc>,
    price: Decimal<10, 2>,
    note: Option<String>,
    lines: Vec<Line>,
    line: Line,
}

#[test]
fn every_field_type_comes_back_from_a_lake() -> Result<()> {
    let instant = DateTime::from_timestamp(1_700_000_000, 1000).unwrap();
    let filled = Every {
        int128: i128::MIN,
        uint64: u64::MAX,
        double: 1.5,
        text: "é".into(),
        bytes: vec![0, 255],
        day: instant.date_naive(),
        time: instant.time(),
        local: instant.naive_utc(),
        instant,
        price: "19.99".parse()?,
        note: Some("note".into()),
        lines: vec![Line { id: 1 }],
        ..Every::default()
    };
    let (rows, client) = (vec![Every::default(), filled], Client::temporary()?);
    client.write("t.t", rows.clone(), WriteMode::Replace)?;
    let view = client.view("t.t")?;
    assert_eq!(view.rows::<Every>()?, rows);
    assert_eq!(view.iter_rows::<Every>()?.collect::<Result<Vec<_>>>()?, rows);
    assert_eq!(**view.dataframe()?.schema(), Every::schema());
    assert_eq!(Every::schema().get("price"), Some(&DataType::Decimal(10, 2)));
    assert_eq!(Every::schema().get("bytes"), Some(&DataType::Binary));
    Ok(())
}

#[test]
fn a_row_converts_and_names_its_columns() -> Result<()> {
    let frame = Line::to_frame(&[Line { id: 1 }, Line { id: 2 }])?;
    assert_frames_equal(&frame, df!("Line ID" => [1_i64, 2]));
    let id: Expr = Line::col().id();
    assert_eq!(Line::from_frame(&frame.lazy().filter(id.gt(lit(1))).collect()?)?, [Line { id: 2 }]);
    assert_eq!(kind(Line::from_frame(&with_ids(&[1]))), Some(ErrorKind::Schema));

    let stream = Rows::new((1..=3).map(|id| Ok(Line { id }))).filter_rows(|line| line.id != 2);
    assert_eq!(stream.map_rows(|line| line.id * 10).collect::<Result<Vec<_>>>()?, [10, 30]);
    Ok(())
}

#[test]
fn a_decimal_is_exact() -> Result<()> {
    let price = Decimal::<4, 2>::from_units(-1250)?;
    assert_eq!((price.units(), price.to_f64(), price.to_string()), (-1250, -12.5, "-12.50".to_owned()));
    assert!(price == "-12.5".parse()? && price < Decimal::default());
    assert_eq!(kind(Decimal::<4, 2>::from_units(10_000)), Some(ErrorKind::InvalidData));
    assert_eq!(kind("0.125".parse::<Decimal<4, 2>>()), Some(ErrorKind::InvalidData));
    Ok(())
}
