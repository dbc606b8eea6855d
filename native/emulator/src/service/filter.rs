//! ListQueues' filter, in the grammar of Google's AIP-160: OR binds tighter than AND.

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, ReflectMessage, Value};
use tonic::Status;

use crate::api::schema::{self, QUEUE};
use crate::api::v2;
use crate::status::{quoted, require};

const DURATION: &str = "google.protobuf.Duration";
const TIMESTAMP: &str = "google.protobuf.Timestamp";
const COMPARATORS: [&str; 7] = ["!=", "<=", ">=", "=", "<", ">", ":"];
const MAX_DEPTH: usize = 50;

pub struct Filter(Test);

enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    /// Without an operand, it asks whether the field is set.
    Field {
        path: Vec<FieldDescriptor>,
        comparator: &'static str,
        operand: Option<Scalar>,
    },
}

#[derive(PartialEq, PartialOrd)]
enum Scalar {
    /// In lower case.
    Text(String),
    Number(f64),
    Time {
        seconds: i64,
        nanos: i32,
    },
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, Status> {
        let mut parser = Parser { rest: text };
        let test = parser.conjunction(0)?;
        require!(parser.rest.is_empty(), "The filter has a stray bracket.");
        Ok(Self(test))
    }

    pub fn admits(&self, queue: &v2::Queue) -> bool {
        self.0.holds(&schema::reflect(QUEUE, queue))
    }
}

impl Test {
    fn holds(&self, queue: &DynamicMessage) -> bool {
        match self {
            Self::All(tests) => tests.iter().all(|test| test.holds(queue)),
            Self::Any(tests) => tests.iter().any(|test| test.holds(queue)),
            Self::Not(test) => !test.holds(queue),
            Self::Field { path, comparator, operand } => any_at(path, queue, &|within, field| {
                operand.as_ref().map_or(within.has_field(field), |operand| {
                    Scalar::of(&within.get_field(field))
                        .is_some_and(|value| value.compares(comparator, operand))
                })
            }),
        }
    }
}

/// A message that is unset counts as one with defaults.
fn any_at(
    path: &[FieldDescriptor],
    message: &DynamicMessage,
    test: &dyn Fn(&DynamicMessage, &FieldDescriptor) -> bool,
) -> bool {
    match path {
        [] => false,
        [field] => test(message, field),
        [field, rest @ ..] => {
            let value = message.get_field(field);
            let values = value.as_list().unwrap_or(std::slice::from_ref(&value));
            values.iter().filter_map(Value::as_message).any(|inner| any_at(rest, inner, test))
        }
    }
}

impl Scalar {
    fn of(value: &Value) -> Option<Self> {
        Some(match value {
            Value::String(text) => Self::Text(text.to_lowercase()),
            Value::I32(number) | Value::EnumNumber(number) => Self::Number((*number).into()),
            Value::I64(number) => Self::Number(*number as f64),
            Value::F64(number) => Self::Number(*number),
            Value::Message(time) => Self::Time {
                seconds: time.get_field_by_name("seconds")?.as_i64()?,
                nanos: time.get_field_by_name("nanos")?.as_i32()?,
            },
            _ => return None,
        })
    }

    fn parse(kind: Kind, text: &str) -> Option<Self> {
        match kind {
            Kind::String => Some(Self::Text(text.to_lowercase())),
            Kind::Enum(values) => {
                Some(Self::Number(values.get_value_by_name(&text.to_uppercase())?.number().into()))
            }
            Kind::Message(kind) => {
                let time = DynamicMessage::deserialize(kind, serde_json::Value::from(text)).ok()?;
                [DURATION, TIMESTAMP].contains(&time.descriptor().full_name()).then_some(())?;
                Self::of(&Value::Message(time))
            }
            _ => text.parse().ok().map(Self::Number),
        }
    }

    fn compares(&self, comparator: &str, operand: &Self) -> bool {
        match (comparator, self, operand) {
            (":", Self::Text(text), Self::Text(part)) => text.contains(part),
            _ => self.partial_cmp(operand).is_some_and(|order| match comparator {
                "!=" => order.is_ne(),
                "<=" => order.is_le(),
                ">=" => order.is_ge(),
                "<" => order.is_lt(),
                ">" => order.is_gt(),
                _ => order.is_eq(),
            }),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn conjunction(&mut self, depth: usize) -> Result<Test, Status> {
        let mut all = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok(Test::All(all));
            }
            if !all.is_empty() {
                self.keyword("AND");
            }
            let mut any = vec![self.term(depth)?];
            while self.keyword("OR") {
                any.push(self.term(depth)?);
            }
            all.push(Test::Any(any));
        }
    }

    fn term(&mut self, depth: usize) -> Result<Test, Status> {
        require!(depth < MAX_DEPTH, "The filter is nested too deeply.");
        if self.symbol("-") || self.keyword("NOT") {
            Ok(Test::Not(Box::new(self.term(depth + 1)?)))
        } else if self.symbol("(") {
            let inner = self.conjunction(depth + 1)?;
            require!(self.symbol(")"), "The filter lacks a closing bracket.");
            Ok(inner)
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Result<Test, Status> {
        let name = self.take_while(|c| c.is_alphanumeric() || "_.".contains(c));
        let is_named = |field: &FieldDescriptor, name: &str| {
            [field.name(), field.json_name()].iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        let refusal = |problem: String| Status::invalid_argument(problem);
        let path = schema::resolve(&schema::message(QUEUE), name, is_named)
            .ok_or_else(|| refusal(format!("Field not found: {}.", quoted(name))))?;
        let comparator = COMPARATORS
            .into_iter()
            .find(|comparator| self.symbol(comparator))
            .ok_or_else(|| refusal(format!("The filter compares {name} with nothing.")))?;
        let text = self.value()?;
        let operand = match (comparator, text, path.last()) {
            (":", "*", _) | (_, _, None) => None,
            (_, _, Some(field)) => Some(Scalar::parse(field.kind(), text).ok_or_else(|| {
                refusal(format!("The value {} is of incorrect type for {name}.", quoted(text)))
            })?),
        };
        Ok(Test::Field { path, comparator, operand })
    }

    fn value(&mut self) -> Result<&'a str, Status> {
        for quote in ["\"", "'"] {
            if self.symbol(quote) {
                let unclosed = || Status::invalid_argument("The filter lacks a closing quote.");
                let value;
                (value, self.rest) = self.rest.split_once(quote).ok_or_else(unclosed)?;
                return Ok(value);
            }
        }
        let value = self.take_while(|c| !c.is_whitespace() && c != ')');
        require!(!value.is_empty(), "The filter lacks a value.");
        Ok(value)
    }

    fn keyword(&mut self, word: &str) -> bool {
        let mut ahead = Parser { rest: self.rest };
        let found =
            ahead.take_while(|c| c.is_alphanumeric() || c == '_').eq_ignore_ascii_case(word);
        if found {
            *self = ahead;
        }
        found
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let taken;
        (taken, self.rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        taken
    }
}
