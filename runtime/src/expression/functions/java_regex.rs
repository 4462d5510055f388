//! Java's regular expressions, rewritten for the `regex` crate. What has no exact counterpart is refused.

use std::iter::Peekable;
use std::ops::Range;
use std::str::Chars;

use regex::Regex;

use crate::error::{Result, error};

const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

pub struct JavaRegex {
    regex: Regex,
    /// For Java's groups from 0, each one's number in `regex`, and its name.
    groups: Vec<(usize, Option<String>)>,
    /// The empty groups that mark where a `$` matched, before the line end that it may precede.
    ends: Vec<usize>,
}

/// Where each group matched.
pub type Match = Vec<Option<Range<usize>>>;

impl JavaRegex {
    pub fn new(pattern: &str) -> Result<Self> {
        let mut rewriter = Rewriter {
            rest: pattern.chars().peekable(),
            out: String::new(),
            groups: vec![(0, None)],
            ends: Vec::new(),
            flags: vec![Flags::default()],
            class_depth: 0,
        };
        let refuse = |problem: &str| error!(InvalidData, "the pattern `{pattern}` cannot be used: {problem}");
        rewriter.rewrite().map_err(|what| refuse(&format!("{what} is not supported")))?;
        let regex = Regex::new(&rewriter.out)
            .map_err(|cause| refuse(cause.to_string().rsplit("error: ").next().unwrap_or_default()))?;
        Ok(Self { regex, groups: rewriter.groups, ends: rewriter.ends })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub fn group_count(&self) -> usize {
        self.groups.len() - 1
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|(_, known)| known.as_deref() == Some(name))
    }

    /// Unlike Rust, Java also finds an empty match right after another match.
    pub fn matches<'a>(&'a self, text: &'a str, from: usize) -> impl Iterator<Item = Match> + 'a {
        let mut next = Some(from);
        std::iter::from_fn(move || {
            let found = self.regex.captures_at(text, next?)?;
            let end =
                self.ends.iter().find_map(|&mark| found.get(mark)).map_or(usize::MAX, |mark| mark.start());
            let groups: Match = self
                .groups
                .iter()
                .map(|(number, _)| {
                    found.get(*number).map(|group| group.start().min(end)..group.end().min(end))
                })
                .collect();
            let whole = groups[0].clone()?;
            next = if whole.is_empty() {
                text[whole.end..].chars().next().map(|skipped| whole.end + skipped.len_utf8())
            } else {
                Some(whole.end)
            };
            Some(groups)
        })
    }
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    is_unicode: bool,
    dot_is_anything: bool,
    is_multiline: bool,
}

struct Rewriter<'a> {
    rest: Peekable<Chars<'a>>,
    out: String,
    groups: Vec<(usize, Option<String>)>,
    ends: Vec<usize>,
    /// One for each open group.
    flags: Vec<Flags>,
    class_depth: usize,
}

/// The error names the construct.
type Rewritten = std::result::Result<(), String>;

impl Rewriter<'_> {
    fn flags(&self) -> Flags {
        self.flags.last().copied().unwrap_or_default()
    }

    fn next_group(&self) -> usize {
        self.groups.len() + self.ends.len()
    }

    fn until(&mut self, end: char) -> String {
        self.rest.by_ref().take_while(|next| *next != end).collect()
    }

    fn rewrite(&mut self) -> Rewritten {
        while let Some(character) = self.rest.next() {
            match (character, self.class_depth > 0) {
                ('\\', _) => self.escape()?,
                ('[', _) => {
                    self.class_depth += 1;
                    self.out.push('[');
                    self.out.extend(self.rest.next_if_eq(&'^'));
                    // These are plain characters at the start of a class.
                    self.out.extend(
                        self.rest
                            .next_if(|next| "]:".contains(*next))
                            .into_iter()
                            .flat_map(|plain| ['\\', plain]),
                    );
                }
                (']', true) => {
                    self.class_depth -= 1;
                    self.out.push(']');
                }
                ('-', true) if self.rest.peek() == Some(&'-') => return Err("`--` in a class".into()),
                ('-' | '&', true) | ('|', false) => self.out.push(character),
                ('(', false) => self.group()?,
                (')', false) => {
                    self.flags.pop();
                    self.out.push(')');
                }
                ('.', false) if self.flags().dot_is_anything => self.out.push_str("(?s:.)"),
                ('.', false) => self.out.push_str(&format!("[^{LINE_ENDS}]")),
                ('^' | '$', false) if self.flags().is_multiline => {
                    return Err("an anchor under `(?m)`".into());
                }
                ('^', false) => self.out.push('^'),
                ('$', false) => self.end()?,
                ('*' | '+' | '?' | '{', false) => {
                    let repeat = if character == '{' {
                        format!("{{{}}}", self.until('}'))
                    } else {
                        character.to_string()
                    };
                    if self.rest.peek() == Some(&'+') {
                        return Err("a possessive quantifier".into());
                    }
                    self.out.push_str(&repeat);
                }
                _ => self.literal(character)?,
            }
        }
        Ok(())
    }

    /// Without `(?u)`, Java ignores the case of ASCII letters only.
    fn literal(&mut self, character: char) -> Rewritten {
        let flags = self.flags();
        let keeps_case = flags.ignores_case && !flags.is_unicode && !character.is_ascii();
        if keeps_case && self.class_depth > 0 {
            return Err("a letter beyond ASCII in a class under `(?i)` without `u`".into());
        }
        let escaped = format!(r"\x{{{:x}}}", u32::from(character));
        self.out.push_str(&if keeps_case { format!("(?-i:{escaped})") } else { escaped });
        Ok(())
    }

    /// Java's `$` also matches before a last line end, which here is matched and then given back.
    fn end(&mut self) -> Rewritten {
        if self.rest.peek().is_some_and(|next| !")|".contains(*next)) {
            return Err("a `$` with more after it (a dollar sign is `\\\\$`)".into());
        }
        self.ends.push(self.next_group());
        self.out.push_str(&format!(r"(?:()(?:\r\n|[{LINE_ENDS}])?\z)"));
        Ok(())
    }

    fn group(&mut self) -> Rewritten {
        let mut flags = self.flags();
        let mut name = None;
        if self.rest.next_if_eq(&'?').is_some() {
            let is_named = self.rest.next_if_eq(&'<').is_some();
            match self.rest.peek() {
                Some('=' | '!') => return Err("looking ahead or behind".into()),
                Some('>') => return Err("an atomic group".into()),
                _ if is_named => name = Some(self.until('>')),
                _ => return self.flagged_group(&mut flags),
            }
        }
        self.groups.push((self.next_group(), name));
        self.flags.push(flags);
        self.out.push('(');
        Ok(())
    }

    /// `(?:`, `(?i)` or `(?i:`.
    fn flagged_group(&mut self, flags: &mut Flags) -> Rewritten {
        let mut is_on = true;
        loop {
            match self.rest.next() {
                Some('-') => is_on = false,
                Some('i') => flags.ignores_case = is_on,
                Some('u') => flags.is_unicode = is_on,
                Some('s') => flags.dot_is_anything = is_on,
                Some('m') => flags.is_multiline = is_on,
                Some(end @ (':' | ')')) => {
                    if end == ')' {
                        self.flags.pop();
                    }
                    self.flags.push(*flags);
                    self.out.push_str(&format!("(?{}i{end}", if flags.ignores_case { "" } else { "-" }));
                    return Ok(());
                }
                other => return Err(format!("the flag `{}`", other.unwrap_or('?'))),
            }
        }
    }

    fn escape(&mut self) -> Rewritten {
        let letter = self.rest.next().ok_or("a backslash at the end")?;
        // Java's classes are ASCII unless asked otherwise.
        let class = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "0-9A-Za-z_",
            's' => r"\t-\r ",
            'h' => r" \t\xA0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}",
            'v' => r"\n-\r\x85\x{2028}\x{2029}",
            _ => "",
        };
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let rewritten = match letter {
            _ if !class.is_empty() => format!("[{negation}{class}]"),
            'p' | 'P' => {
                let name = if self.rest.next_if_eq(&'{').is_some() {
                    self.until('}')
                } else {
                    self.rest.next().into_iter().collect()
                };
                match name.as_str() {
                    "Lower" | "Upper" | "ASCII" | "Alpha" | "Digit" | "Alnum" | "Punct" | "Graph"
                    | "Print" | "Blank" | "Cntrl" | "XDigit" | "Space" => {
                        format!("[[:{negation}{}:]]", name.to_lowercase())
                    }
                    _ if name.len() <= 2 || name.starts_with("Is") => {
                        format!(r"\{letter}{{{}}}", name.trim_start_matches("Is"))
                    }
                    _ => return Err(format!(r"`\{letter}{{{name}}}`")),
                }
            }
            'Q' => {
                while let Some(quoted) =
                    self.rest.next().filter(|quoted| *quoted != '\\' || self.rest.next_if_eq(&'E').is_none())
                {
                    self.literal(quoted)?;
                }
                return Ok(());
            }
            'Z' => return self.end(),
            'e' => r"\x1b".to_owned(),
            'b' | 'B' | 'A' | 'z' | 't' | 'n' | 'r' | 'f' | 'a' => format!(r"\{letter}"),
            'x' | 'u' => {
                let digits: String = if self.rest.next_if_eq(&'{').is_some() {
                    self.until('}')
                } else {
                    self.rest.by_ref().take(if letter == 'x' { 2 } else { 4 }).collect()
                };
                return self.literal(
                    u32::from_str_radix(&digits, 16)
                        .ok()
                        .and_then(char::from_u32)
                        .ok_or(format!(r"`\{letter}{digits}`"))?,
                );
            }
            '1'..='9' | 'k' => return Err("a back-reference".into()),
            _ if letter.is_ascii_alphanumeric() => return Err(format!(r"`\{letter}`")),
            _ => return self.literal(letter),
        };
        self.out.push_str(&rewritten);
        Ok(())
    }
}
