use lakeform::prelude::*;

fn main() {
    let _ = schema_transform!("adrep,a,1\naddrep,b,uper(a)\naddrep,c,``round(a, 1, 2)``\naddrep,d,1 +");
    let _ = schema_transform!(file = "no/such/script.csv");
    let _ = schema_transform!(1);
}
