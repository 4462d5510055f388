//! Text that is read without an allocation, for a field of a row.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use polars::prelude::{PlSmallStr, StringChunked};
use polars_arrow::array::{Array, Utf8ViewArray};

/// Text that borrows from the column that it was read from, where a `String` would allocate. It derefs to `str`.
///
/// One that is kept holds that part of the column in memory. To keep a few of many, call `to_string`.
#[derive(Clone)]
pub struct Text(Place);

#[derive(Clone)]
enum Place {
    Own(PlSmallStr),
    InColumn(Arc<Utf8ViewArray>, usize),
}

impl Text {
    /// The text itself.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Place::Own(text) => text,
            Place::InColumn(column, at) => column.value(*at),
        }
    }

    pub(super) fn all_of(column: &StringChunked) -> Vec<Option<Self>> {
        let mut all = Vec::with_capacity(column.len());
        for chunk in column.downcast_iter() {
            let shared = Arc::new(chunk.clone());
            let text = |at| chunk.is_valid(at).then(|| Self(Place::InColumn(shared.clone(), at)));
            all.extend((0..chunk.len()).map(text));
        }
        all
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(Place::Own(text.into()))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Place::Own(text.into()))
    }
}

impl Default for Text {
    fn default() -> Self {
        "".into()
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

macro_rules! compared_as_str {
    ($($one:ty = $other:ty,)*) => {$(
        impl PartialEq<$other> for $one {
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

// Nothing is compared with a `Text` on its right, since that would break the inference in released programs.
compared_as_str! {
    Text = Text,
    Text = str,
    Text = &str,
    Text = String,
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
