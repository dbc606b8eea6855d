//! A reply as a form, for a client that has no JSON parser, such as the JDK.

use serde_json::Value;
use url::form_urlencoded::Serializer;

pub const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

/// Each field is named by its path, such as `tasks.0.state`. A null is left out.
pub fn encode(reply: &Value) -> String {
    let mut form = Serializer::new(String::new());
    append(&mut form, "", reply);
    form.finish()
}

fn append(form: &mut Serializer<String>, path: &str, value: &Value) {
    let inner = |step: &str| if path.is_empty() { step.into() } else { format!("{path}.{step}") };
    match value {
        Value::Null => {}
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| append(form, &inner(name), member));
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, item)| append(form, &inner(&at.to_string()), item));
        }
        Value::String(text) => _ = form.append_pair(path, text),
        Value::Bool(_) | Value::Number(_) => _ = form.append_pair(path, &value.to_string()),
    }
}
