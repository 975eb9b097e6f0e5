//! Keyword ranking on judged collections, written out as notes.

use std::{collections::HashMap, fs};

use serde_json::{Value, json};

use crate::support::{Workspace, corpus};

/// nDCG@10 with the collection spread over `instances` vaults.
fn ndcg(collection: &str, instances: usize) -> f64 {
    let read = |file: &str| fs::read_to_string(corpus("relevance").join(collection).join(file)).unwrap();
    let rows = |file| read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let text = |row: &Value, key: &str| row[key].as_str().unwrap().to_owned();
    let vault = |number| (format!("v{number}"), json!({"connector": {"vaultPath": format!("v{number}")}}));
    let workspace = Workspace::with(
        json!({"obsidian": {"instances": (0..instances).map(vault).collect::<serde_json::Map<_, _>>()}}),
    );
    let documents = rows("corpus.jsonl");
    for (index, row) in documents.iter().enumerate() {
        // Runs of uneven size, so that the instances' own statistics differ as much as they can.
        let share = (index as f64 / documents.len() as f64).powi(2);
        let note = format!("---\ntitle: {}\n---\n{}", row["title"], text(row, "text"));
        workspace.write(&format!("v{}/{}.md", (share * instances as f64) as usize, text(row, "_id")), note);
    }
    workspace.refresh();

    let mut relevant: HashMap<String, Vec<String>> = HashMap::new();
    for line in read("qrels.tsv").lines().skip(1) {
        let fields: Vec<&str> = line.split('\t').collect();
        relevant.entry(fields[0].to_owned()).or_default().push(format!("{}.md", fields[1]));
    }
    let queries = rows("queries.jsonl");
    workspace.write(
        "queries.txt",
        queries.iter().map(|query| text(query, "text").trim().to_owned() + "\n").collect::<String>(),
    );
    let arguments = ["search", "--queries", "queries.txt", "--top-k", "10", "--method", "bm25"];
    let answers = workspace.run(&arguments).expect_code(0).stdout;
    assert_eq!(answers.lines().count(), queries.len());
    let discount = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let score = |(query, line): (&Value, &str)| {
        let (wanted, answer) = (&relevant[&text(query, "_id")], serde_json::from_str::<Value>(line).unwrap());
        let hits = answer["results"].as_array().unwrap().iter().enumerate();
        let gain: f64 =
            hits.filter(|(_, hit)| wanted.contains(&text(hit, "documentId"))).map(|(rank, _)| discount(rank)).sum();
        gain / (0..wanted.len().min(10)).map(discount).sum::<f64>()
    };
    queries.iter().zip(answers.lines()).map(score).sum::<f64>() / queries.len() as f64
}

fn check(collection: &str, least: f64) {
    let [one, five] = [1, 5].map(|instances| ndcg(collection, instances));
    println!("{collection}: nDCG@10 is {one:.4} in one instance and {five:.4} in five");
    assert!(one >= least && (one - five).abs() < 0.01);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn scifact() {
    check("scifact", 0.66);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn korquad() {
    check("korquad", 0.95);
}
