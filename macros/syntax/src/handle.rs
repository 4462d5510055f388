//! The grammar of a dataset's name, `project.slug`.

/// The longest project or slug, in bytes.
pub const MAX_PART_LEN: usize = 100;

/// Why a text is not a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    /// The project is missing.
    NoDot,
    /// There is more than one dot.
    ExtraDot,
    /// The project or the slug is empty.
    EmptyPart,
    /// The project or the slug is longer than [`MAX_PART_LEN`].
    TooLong,
    /// A character is outside the allowed set.
    BadCharacter,
}

impl Malformed {
    /// The rule that was broken, worded as the fix.
    pub const fn advice(self) -> &'static str {
        match self {
            Self::NoDot => "a handle is `project.dataset`, such as \"sales.orders\"",
            Self::ExtraDot => "a handle has exactly one dot, as in \"sales.orders\"",
            Self::EmptyPart => "a handle has a name on each side of its dot, as in \"sales.orders\"",
            Self::TooLong => "each half of a handle has at most 100 characters",
            Self::BadCharacter => {
                "a handle has only ASCII letters, digits, `_` and `-` around its dot, as in \"sales.orders\""
            }
        }
    }
}

/// Checks a handle. It is `const` so that handles made by `concat!` are checked at compile time too.
pub const fn validate(text: &str) -> Result<(), Malformed> {
    let bytes = text.as_bytes();
    let mut dot = None;
    let mut at = 0;
    while at < bytes.len() {
        match bytes[at] {
            b'.' if dot.is_some() => return Err(Malformed::ExtraDot),
            b'.' => dot = Some(at),
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' => {}
            _ => return Err(Malformed::BadCharacter),
        }
        at += 1;
    }
    let Some(project_len) = dot else {
        return Err(Malformed::NoDot);
    };
    let slug_len = bytes.len() - project_len - 1;
    if project_len == 0 || slug_len == 0 {
        Err(Malformed::EmptyPart)
    } else if project_len > MAX_PART_LEN || slug_len > MAX_PART_LEN {
        Err(Malformed::TooLong)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_has_its_own_verdict() {
        assert_eq!(validate("Project_A.drop-folder"), Ok(()));
        assert_eq!(validate("orders"), Err(Malformed::NoDot));
        assert_eq!(validate("a.b.c"), Err(Malformed::ExtraDot));
        assert_eq!(validate(".b"), Err(Malformed::EmptyPart));
        assert_eq!(validate("a."), Err(Malformed::EmptyPart));
        assert_eq!(validate("a.b c"), Err(Malformed::BadCharacter));
        assert_eq!(validate(&format!("a.{}", "b".repeat(100))), Ok(()));
        assert_eq!(validate(&format!("a.{}", "b".repeat(101))), Err(Malformed::TooLong));
    }
}
