//! Reads a label selector, so that `-l` means the same for files as for a cluster.

use kube::core::{Expression, Selector};

pub fn parse_selector(text: &str) -> Result<Selector, String> {
    let mut in_set = false;
    let requirements = text.split(|c| {
        in_set = c == '(' || in_set && c != ')';
        c == ',' && !in_set
    });
    requirements
        .filter(|_| !text.trim().is_empty())
        .map(|text| {
            requirement(text.trim()).ok_or("not a selector such as team=a, tier!=b, env in (c,d) or !legacy".into())
        })
        .collect()
}

fn requirement(text: &str) -> Option<Expression> {
    if let Some((left, values)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let values = values.split(',').map(value).collect::<Option<_>>()?;
        return match left.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "in"] => Some(Expression::In(key(name)?, values)),
            [name, "notin"] => Some(Expression::NotIn(key(name)?, values)),
            _ => None,
        };
    }
    if let Some((name, other)) = text.split_once("!=") {
        return Some(Expression::NotEqual(key(name)?, value(other)?));
    }
    if let Some((name, same)) = text.split_once("==").or_else(|| text.split_once('=')) {
        return Some(Expression::Equal(key(name)?, value(same)?));
    }
    Some(match text.strip_prefix('!') {
        Some(name) => Expression::DoesNotExist(key(name)?),
        None => Expression::Exists(key(text)?),
    })
}

fn value(text: &str) -> Option<String> {
    Some(text.trim())
        .filter(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)))
        .map(Into::into)
}

fn key(text: &str) -> Option<String> {
    value(text).filter(|key| !key.is_empty())
}
