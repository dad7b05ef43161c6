//! Why a file or an object in it cannot be read.

use std::fmt;

#[derive(Debug, thiserror::Error)]
pub struct Flaw {
    pub line: Option<u32>,
    pub cause: String,
}

impl Flaw {
    pub(super) fn at(line: u32, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), cause: cause.to_string() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl serde::de::Error for Flaw {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self { line: None, cause: cause.to_string() }
    }
}

impl From<std::io::Error> for Flaw {
    fn from(error: std::io::Error) -> Self {
        Self { line: None, cause: error.to_string() }
    }
}
