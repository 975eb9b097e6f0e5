//! Puts tokens together. `AND` binds closest, then `OR`, and then mere neighbours, as in `from:a OR from:b roof`.

use super::{Condition, Field, Query, tokens::Token};

enum Node {
    Word(String),
    Condition(Condition),
    Brackets(Vec<Node>),
}

pub(super) fn query(tokens: Vec<Token>) -> Query {
    let mut query = Query::default();
    add(&mut query, sequence(&mut tokens.into_iter(), None));
    query
}

/// Brackets that nothing applies to change nothing, so the words in a pasted aside stay plain words.
fn add(query: &mut Query, nodes: Vec<Node>) {
    for node in nodes {
        match node {
            Node::Word(word) => query.words.push(word),
            Node::Condition(condition) => query.conditions.push(condition),
            Node::Brackets(inner) => add(query, inner),
        }
    }
}

/// Reads up to the closing bracket. Inside `from:(…)`, each word and phrase is a value of that `field`.
fn sequence(tokens: &mut impl Iterator<Item = Token>, field: Option<Field>) -> Vec<Node> {
    let mut nodes = Vec::new();
    while let Some(token) = tokens.next() {
        nodes.push(match token {
            Token::Close => break,
            Token::Word(word) if field.is_none() || is_connective(&word) => Node::Word(word),
            Token::Word(word) => Node::Condition(in_field(Condition::Phrase(word), field)),
            Token::Condition(condition) => Node::Condition(in_field(condition, field)),
            Token::Open { is_negated, field: own } => match Node::Brackets(sequence(tokens, own.or(field))) {
                brackets if is_negated => Node::Condition(Condition::Not(Box::new(brackets.into_condition()))),
                brackets => brackets,
            },
        });
    }
    join(join(nodes, "AND"), "OR")
}

fn in_field(mut condition: Condition, field: Option<Field>) -> Condition {
    condition.for_each_leaf(&mut |leaf| match (&*leaf, field) {
        (Condition::Phrase(text), Some(field)) => *leaf = Condition::Field(field, text.clone()),
        (Condition::Prefix(start), Some(field)) => *leaf = Condition::Field(field, format!("{start}*")),
        _ => {}
    });
    condition
}

fn is_connective(word: &str) -> bool {
    matches!(word, "AND" | "OR")
}

/// Joins the neighbours of each `connective`. One that lacks a neighbour stays a word.
fn join(nodes: Vec<Node>, connective: &str) -> Vec<Node> {
    let is_operand = |node: &Node| !matches!(node, Node::Word(word) if is_connective(word));
    let (mut joined, mut nodes) = (Vec::new(), nodes.into_iter().peekable());
    while let Some(node) = nodes.next() {
        let joins = matches!(&node, Node::Word(word) if word == connective) && nodes.peek().is_some_and(is_operand);
        let Some(left) = joined.pop_if(|left| joins && is_operand(left)) else {
            joined.push(node);
            continue;
        };
        // A long chain stays flat.
        let mut parts = match (left.into_condition(), connective) {
            (Condition::All(parts), "AND") | (Condition::Any(parts), "OR") => parts,
            (left, _) => vec![left],
        };
        parts.extend(nodes.next().map(Node::into_condition));
        joined.push(Node::Condition(if connective == "AND" { Condition::All(parts) } else { Condition::Any(parts) }));
    }
    joined
}

impl Node {
    fn into_condition(self) -> Condition {
        match self {
            Self::Word(word) => Condition::Phrase(word),
            Self::Condition(condition) => condition,
            // With nothing in them they ask nothing, as an empty phrase does.
            Self::Brackets(inner) if inner.is_empty() => Condition::Phrase(String::new()),
            Self::Brackets(inner) => Condition::All(inner.into_iter().map(Self::into_condition).collect()),
        }
    }
}
