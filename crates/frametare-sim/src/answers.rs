//! A file that `frametare qualify --save` wrote, for a simulator to replay.

use std::{fs, time::Duration};

use serde_json::Value;

/// A device's answers, in the order that it gave them.
#[derive(Clone, Debug)]
pub struct Answers(Vec<Answer>);

#[derive(Clone, Debug)]
pub struct Answer {
    pub at: Duration,
    question: String,
    pub value: Value,
}

impl Answers {
    /// Reads the file of a device of this source.
    pub fn read(path: &str, source: &str) -> Result<Self, String> {
        let text =
            fs::read_to_string(path).map_err(|error| format!("it cannot be read: {error}"))?;
        let mut lines = text.lines().filter(|line| !line.trim().is_empty()).zip(1..);
        let head = lines.next().and_then(|(line, _)| serde_json::from_str::<Value>(line).ok());
        if !head.is_some_and(|head| head["frametare_answers"] == 1 && head["source"] == source) {
            return Err(format!("give a file from `frametare qualify --{source} --save FILE`"));
        }
        let answers = lines.map(|(line, number)| {
            let answer = serde_json::from_str(line).ok().and_then(|mut entry: Value| {
                Some(Answer {
                    at: Duration::from_millis(entry["at_ms"].as_u64()?.min(u32::MAX.into())),
                    question: entry["question"].as_str()?.into(),
                    value: entry.get_mut("answer")?.take(),
                })
            });
            answer.ok_or(format!("line {number} is no answer; save the file again"))
        });
        answers.collect::<Result<_, _>>().map(Self)
    }

    /// The answers to one question.
    pub fn to(&self, question: &str) -> impl Iterator<Item = &Answer> {
        self.0.iter().filter(move |answer| answer.question == question)
    }

    /// The answer to a question that has been asked `count` times before. The last answer repeats.
    pub fn repeating(&self, question: &str, count: usize) -> Option<&Value> {
        self.to(question).take(count.saturating_add(1)).last().map(|answer| &answer.value)
    }
}
