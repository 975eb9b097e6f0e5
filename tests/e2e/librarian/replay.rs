//! Feedback on half of SciFact's queries, and what it does to reworded repeats of those and to the other half.

use crate::main_job::relevance::Collection;

/// A third of the words go, the rest change places, and words of the asker's own come in.
fn reword(number: usize, claim: &str) -> String {
    let mut words: Vec<&str> = claim
        .trim_end_matches('.')
        .split(' ')
        .enumerate()
        .filter(|(at, _)| !(at + number).is_multiple_of(3))
        .map(|(_, word)| word)
        .collect();
    let middle = words.len() / 2;
    words.rotate_left(middle);
    format!(
        "{} {}?",
        ["is there evidence that", "what do studies say about", "find papers on"][number % 3],
        words.join(" ")
    )
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn feedback_lifts_reworded_repeats_and_spares_other_queries() {
    let collection = Collection::index("scifact", 1);
    let half = |parity: usize| -> Vec<(String, String)> {
        collection.queries.iter().skip(parity).step_by(2).cloned().collect()
    };
    let (judged, others) = (half(0), half(1));
    let repeats: Vec<_> =
        judged.iter().enumerate().map(|(number, (id, claim))| (id.clone(), reword(number, claim))).collect();
    let before = [&repeats, &others].map(|queries| collection.ndcg(queries));

    // The reader goes down the first page until the last relevant hit, or through three hits if there is none.
    for ((id, _), answer) in judged.iter().zip(collection.answers(&judged)) {
        let helped: Vec<bool> =
            answer["results"].as_array().unwrap().iter().map(|hit| collection.is_relevant(id, hit)).collect();
        let read = helped.iter().rposition(|helped| *helped).map_or(3, |last| last + 1);
        let verdict = |at: usize| format!("--{}useful={}", if helped[at] { "" } else { "not-" }, at + 1);
        let verdicts: Vec<String> = (0..read).map(verdict).collect();
        let arguments =
            ["feedback", answer["sessionId"].as_str().unwrap()].into_iter().chain(verdicts.iter().map(String::as_str));
        collection.workspace.json(&arguments.collect::<Vec<_>>());
    }

    let after = [&repeats, &others].map(|queries| collection.ndcg(queries));
    println!("nDCG@10 of [reworded repeats, other queries]: {before:.4?} before feedback, {after:.4?} after");
    assert!(after[0] > before[0] + 0.05 && after[1] >= before[1] - 0.005);
}
