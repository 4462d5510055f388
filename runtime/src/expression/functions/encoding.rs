//! Hashes and encodings.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::Digest;

use super::{json, unsupported};
use crate::error::Result;
use crate::expression::Typed;

pub fn call(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    match name {
        "md5" => scalar!(arguments, |bytes: binary| -> string { hex(&md5::Md5::digest(bytes)) }),
        "sha" | "sha1" => scalar!(arguments, |bytes: binary| -> string { hex(&sha1::Sha1::digest(bytes)) }),
        "sha2" => scalar!(arguments, |bytes: binary, bits: int| -> string {
            match bits {
                224 => Some(hex(&sha2::Sha224::digest(bytes))),
                0 | 256 => Some(hex(&sha2::Sha256::digest(bytes))),
                384 => Some(hex(&sha2::Sha384::digest(bytes))),
                512 => Some(hex(&sha2::Sha512::digest(bytes))),
                _ => None,
            }
        }),
        // In lines of 76 characters, as in mail.
        "base64" => scalar!(arguments, |bytes: binary| -> string {
            bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line)).collect::<Vec<_>>().join("\r\n")
        }),
        "hex" if arguments[0].dtype.is_numeric() => {
            scalar!(arguments, |number: long| -> string { format!("{number:X}") })
        }
        "hex" if arguments[0].dtype.is_binary() => {
            scalar!(arguments, |bytes: binary| -> string { hex(bytes).to_uppercase() })
        }
        "hex" => scalar!(arguments, |text: string| -> string { hex(text.as_bytes()).to_uppercase() }),
        "to_json" => json::write(arguments),
        "get_json_object" => json::extract(arguments),
        _ => Err(unsupported()),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|nibble| char::from_digit(nibble.into(), 16))
        .collect()
}
