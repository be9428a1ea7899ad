//! What a prompt asks for, judged by its words. It takes strong evidence to call a team, and
//! certainty to call it small talk. One agent is the answer to all doubt, since it can do anything.

use cascade_protocol::config::RoutingRule;
use cascade_protocol::{Complexity, Tier, Verdict};

use super::phrases::{Reader, read};

const SIGNALS: &str = include_str!("signals.txt");

/// The evidence that a team needs.
const TEAM_POINTS: usize = 6;

/// Small talk is no longer than this.
const CHAT_BYTES: usize = 120;

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub complexity: Complexity,
    /// What a rule of the user's has pinned.
    pub tier: Option<Tier>,
    pub reason: String,
    /// It has a verb that asks for a change.
    pub orders_change: bool,
}

fn phrases(signal: &str) -> impl Iterator<Item = &'static str> {
    let lines =
        SIGNALS.lines().filter_map(move |line| line.strip_prefix(signal)?.strip_prefix(": "));
    lines.flat_map(|line| line.split('|'))
}

impl Reader {
    /// The words that show `signal`, each phrase once.
    fn hits<'a>(&'a self, signal: &'a str) -> impl Iterator<Item = &'a str> {
        phrases(signal).filter_map(|phrase| Some(&self.text[self.find(phrase).next()?]))
    }

    fn is_all_small_talk(&self) -> bool {
        let mut rest = self.text.clone().into_bytes();
        phrases("social")
            .chain(phrases("filler"))
            .flat_map(|phrase| self.find(phrase))
            .for_each(|place| rest[place].fill(b' '));
        rest.iter().all(|byte| *byte == b' ')
    }
}

pub fn classify(prompt: &str, has_selection: bool, rules: &[RoutingRule]) -> Judgement {
    let prose = read(prompt);
    let matches = |phrase: &&String| {
        let words =
            read(phrase).text.trim().to_owned() + if phrase.ends_with('*') { "*" } else { "" };
        *phrase == "*" || prose.find(&words).next().is_some()
    };
    let own = rules.iter().find_map(|rule| Some((rule, rule.phrases.iter().find(matches)?)));
    let parts = count_parts(prompt, &prose);
    let (mut verdict, mut reason) = judge(prompt, &prose, has_selection, parts);
    if let Some((rule, phrase)) = own {
        let ruled = format!("it has \"{phrase}\", which is a rule of yours");
        (verdict, reason) = rule
            .verdict
            .map_or((verdict, format!("{reason}, and {ruled}")), |verdict| (verdict, ruled));
    }
    let complexity = match parts.listed {
        _ if parts.named <= 1 && parts.listed <= 5 => Complexity::Simple,
        6.. => Complexity::Large,
        4..=5 => Complexity::Complex,
        _ => Complexity::Moderate,
    };
    Judgement {
        verdict,
        complexity,
        tier: own.and_then(|(rule, _)| rule.tier),
        reason,
        orders_change: prose.hits("change").chain(prose.hits("build")).next().is_some(),
    }
}

#[derive(Clone, Copy)]
struct Parts {
    /// Kinds of component, such as a backend or a dashboard.
    named: usize,
    /// Items of its longest list, with bullets or in a sentence.
    listed: usize,
}

fn count_parts(prompt: &str, prose: &Reader) -> Parts {
    let head = cascade_text::lines::clip(prompt, 2000);
    let is_item = |line: &&str| {
        line.trim_start()
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with(['-', '*', '.', ')', '•'])
    };
    let in_sentence = |sentence: &str| 1 + sentence.matches([',', '、', '，', '،']).count();
    let longest = head.split(['\n', '.', ':', '。', '：', '?']).map(in_sentence).max().unwrap_or(0);
    Parts {
        named: prose.hits("part").count(),
        listed: head.lines().filter(is_item).count().max(longest),
    }
}

fn judge(prompt: &str, prose: &Reader, has_selection: bool, parts: Parts) -> (Verdict, String) {
    if prompt.len() <= CHAT_BYTES
        && (prose.hits("social").next().is_some() || matches!(prompt.trim(), "👍" | "🙏" | "👋"))
        && prose.is_all_small_talk()
    {
        return (Verdict::Chat, "it is all small talk".to_owned());
    }
    if let Some(words) = prose.hits("hold").next() {
        return (Verdict::Question, format!("it says \"{words}\""));
    }
    let (change, build) =
        (prose.hits("change").next(), Vec::from_iter(prose.hits("build").take(2)));
    let asks = prose.hits("question").next();
    let starts_as_question =
        phrases("question").any(|phrase| prose.find(phrase).any(|place| place.start == 1));
    let split = Vec::from_iter(prose.hits("split").take(2));
    let points = [0, 2, 3][build.len()]
        + [0, 3, 4][split.len()]
        + parts.named.min(4)
        + usize::from(parts.listed >= 3);
    let is_wide = points >= TEAM_POINTS && build.len() + split.len() > 0;
    if is_wide && !has_selection && !starts_as_question && prose.hits("mechanical").next().is_none()
    {
        let words = Vec::from_iter(build.iter().chain(&split).map(|words| format!("\"{words}\"")))
            .join(", ");
        return (
            Verdict::Team,
            format!(
                "it splits: it says {words}, and names {}",
                cascade_protocol::count(parts.named as u64, "part")
            ),
        );
    }
    let is_request = ["can you", "could you", "would you", "how about"]
        .iter()
        .any(|words| prose.find(words).next().is_some());
    let ends_as_question = prompt.trim_end().ends_with(['?', '？', '؟']) && !is_request;
    match (change.or(build.first().copied()), asks) {
        (Some(verb), _)
            if !(starts_as_question
                && ends_as_question
                && cascade_text::lines::clip(prompt, 2000).matches(['?', '.']).count() == 1) =>
        {
            (Verdict::Change, format!("it asks for a change (\"{verb}\")"))
        }
        (_, Some(words)) => {
            (Verdict::Question, format!("it asks (\"{words}\"), and orders no change"))
        }
        _ if ends_as_question => {
            (Verdict::Question, "it is a question, and orders no change".to_owned())
        }
        _ => (Verdict::Change, "nothing marks it as a question or as a large job".to_owned()),
    }
}
