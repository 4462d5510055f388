//! What a transform's body is given, and what it gives back.

mod bind;
mod call;
mod condition;
mod connection;
mod context;
mod descriptor;
mod draft;
mod filesystem;
mod incremental;
mod model;
mod output;
mod parameters;
mod returned;
mod state;
mod view;

pub use self::bind::{
    ConnectionParameter, ContextParameter, FrameParameter, Incremental, IncrementalOutputParameter,
    MaintainedParameter, ModelParameter, OutputParameter, ViewParameter, Whole,
};
pub(crate) use self::call::{Bound, CallPurpose, LazyInput};
pub use self::call::{Call, Returned};
pub(crate) use self::condition::Condition;
pub(crate) use self::connection::{ConnectionPlace, EarlierPulls, Pull, absent_keys};
pub use self::connection::{ConnectionView, TransformConnection};
pub use self::context::{SqlTable, TransformContext};
pub use self::descriptor::{
    Binding, Declared, DeclaredMerge, DeclaredRow, Descriptor, IncrementalOptions, Kind, MaintainedOptions,
    MergeMode, OnRewrite, Registration, Role, Split,
};
use self::draft::ModeChoice;
pub(crate) use self::draft::{
    DraftTarget, Finished, Keys, MergeRule, Sequence, Share, SharedDraft, StartingPoint,
};
pub use self::filesystem::{FileReader, FileSystem, FileWriter, OutputFileSystem, TableChunks};
pub use self::incremental::{Added, Changed, IncrementalInput, IncrementalOutput};
pub use self::model::TransformModel;
pub use self::output::{TransformOutput, WriteMode};
pub(crate) use self::parameters::{AskedParameters, Parameters};
pub use self::returned::{Completion, Frames, Metrics, Payload, SeveralOutputs, Writable, frames};
pub(crate) use self::state::{BuildInfo, Notes, RunState, Slice};
#[cfg(feature = "arrow")]
pub use self::view::RecordBatches;
pub use self::view::{Batches, Chunks, IntoSchema, TransformInput};
