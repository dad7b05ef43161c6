//! The query string that says which page is shown. Every link is one of these, and so is relative.

use maud::Render;

use crate::model::Name;

/// The parameters that choose CronJobs, and how many are shown. They stay from one view to the next.
const FILTERS: [&str; 7] = ["q", "namespace", "cronjob", "state", "severity", "label", "limit"];

#[derive(Clone, Default)]
pub(super) struct Address(Vec<(String, String)>);

impl Address {
    pub fn parse(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn of_cronjob(name: &Name) -> Self {
        Self::default().with("cronjob", name)
    }

    /// The last value, or an empty one.
    pub fn get(&self, key: &str) -> &str {
        self.0.iter().rfind(|(own, _)| own == key).map_or("", |(_, value)| value)
    }

    pub fn all(&self, key: &str) -> Vec<&str> {
        self.0.iter().filter(|(own, _)| own == key).map(|(_, value)| value.as_str()).collect()
    }

    /// An empty value takes the parameter away.
    pub fn with(&self, key: &str, value: impl ToString) -> Self {
        let mut changed = self.without(&[key]);
        changed.0.extend(Some((key.into(), value.to_string())).filter(|(_, value)| !value.is_empty()));
        changed
    }

    pub fn without(&self, keys: &[&str]) -> Self {
        Self(self.0.iter().filter(|(key, _)| !keys.contains(&key.as_str())).cloned().collect())
    }

    pub fn filters(&self) -> Self {
        Self(self.0.iter().filter(|(key, _)| FILTERS.contains(&key.as_str())).cloned().collect())
    }

    pub fn is_filtered(&self) -> bool {
        !self.filters().without(&["limit"]).0.is_empty()
    }

    pub fn unfiltered(&self) -> Self {
        self.without(&FILTERS).without(&["offset"]).with("limit", self.get("limit"))
    }

    /// Without the question mark.
    pub fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}

impl Render for Address {
    fn render_to(&self, buffer: &mut String) {
        buffer.push('?');
        self.query().render_to(buffer);
    }
}
