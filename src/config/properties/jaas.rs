//! The value of `sasl.jaas.config`. No error shows any of it.

use std::sync::LazyLock;

use regex::Regex;

use super::error::PropertyError;

pub struct Login {
    pub module: String,
    pub options: Vec<(String, String)>,
}

impl Login {
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rev().find(|(option, _)| option == name).map(|(_, value)| value.as_str())
    }
}

macro_rules! pattern {
    ($name:ident = $text:literal) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("the pattern is valid"));
    };
}

pattern!(HEAD = r"^([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b");
pattern!(OPTION = r"^\s*([\w.$@-]+)\s*=\s*");
pattern!(END = r"^[\s;]*(?:(?://|#).*)?$");
pattern!(AFTER_VALUE = r"^(?:\s+[\w.$@-]+\s*=|\s*;?\s*$)");

pub fn parse(line: &str) -> Result<Login, PropertyError> {
    let head = HEAD.captures(line).ok_or(PropertyError::NoLoginModule)?;
    let rest = &line[head[0].len()..];
    // First as Java reads it. But the properties format takes the backslash from a \" in a password,
    // so failing that, a quote ends a value only where the line can go on.
    let options = options(rest, |_| true).or_else(|| options(rest, |after| AFTER_VALUE.is_match(after)));
    let options = options.ok_or(PropertyError::BadOptions)?;
    Ok(Login { module: head[1].into(), options })
}

fn options(mut rest: &str, may_close: fn(&str) -> bool) -> Option<Vec<(String, String)>> {
    let mut options = Vec::new();
    while !END.is_match(rest) {
        let name = OPTION.captures(rest)?;
        let value;
        (value, rest) = read_value(&rest[name[0].len()..], may_close)?;
        options.push((name[1].into(), value));
    }
    Some(options)
}

/// The value at the start of `text`, and what follows it.
fn read_value(text: &str, may_close: fn(&str) -> bool) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = match characters.next()? {
        quote @ ('"' | '\'') => quote,
        // A word processor has been at it.
        '“' | '”' | '„' | '‘' | '’' => return None,
        _ => {
            let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
            let word = if rest.trim().is_empty() { word.strip_suffix(';').unwrap_or(word) } else { word };
            return Some((word.into(), rest));
        }
    };
    let mut value = String::new();
    loop {
        match characters.next()? {
            '\\' => value.push(unescape(&mut characters)?),
            c if c == quote && may_close(characters.as_str()) => return Some((value, characters.as_str())),
            c => value.push(c),
        }
    }
}

/// As Java's StreamTokenizer does.
fn unescape(characters: &mut std::str::Chars<'_>) -> Option<char> {
    let text = characters.as_str();
    let most = if text.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
    let digits = text.bytes().take(most).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    if digits > 0 {
        *characters = text[digits..].chars();
        return u8::from_str_radix(&text[..digits], 8).ok().map(char::from);
    }
    Some(match characters.next()? {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    })
}
