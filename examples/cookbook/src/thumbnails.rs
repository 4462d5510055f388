//! Makes a thumbnail of each picture that arrived since the last run.

use image::ImageFormat;
use lakeform::prelude::*;

#[incremental(on_rewrite = "rebuild")]
#[transform(scans = Input("ops.scans"), thumbnails = Output("ops.thumbnails"))]
fn thumbnails(scans: IncrementalInput, thumbnails: IncrementalOutput, ctx: TransformContext) -> Result<()> {
    let pixels: u32 = ctx.parameter("thumbnail_pixels")?;
    let (source, target) = (scans.added().filesystem(), thumbnails.filesystem());
    for file in source.glob("**/*.png")? {
        let naming_it = |cause| Error::msg(format!("{}: {cause}", file.path));
        let picture = image::load(source.open(&file.path)?, ImageFormat::Png).map_err(naming_it)?;
        picture
            .thumbnail(pixels, pixels)
            .write_to(&mut target.create(&file.path)?, ImageFormat::Png)
            .map_err(naming_it)?;
    }
    Ok(())
}
