//! Keyword ranking on judged collections, written out as notes.

use std::{collections::HashMap, fs};

use serde_json::{Map, Value, json};

use crate::support::{Cluster, Workspace, corpus};

pub struct Collection {
    pub workspace: Workspace,
    /// Each with its id.
    pub queries: Vec<(String, String)>,
    relevant: HashMap<String, Vec<String>>,
}

impl Collection {
    /// The collection, spread over `instances` vaults.
    pub fn index(name: &str, instances: usize) -> Self {
        Self::index_in(name, instances, None)
    }

    fn index_in(name: &str, instances: usize, cluster: Option<&Cluster>) -> Self {
        let read = |file: &str| fs::read_to_string(corpus("relevance").join(name).join(file)).unwrap();
        let rows = |file| read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
        let text = |row: &Value, key: &str| row[key].as_str().unwrap().trim().to_owned();
        let vault = |number| (format!("v{number}"), json!({"connector": {"vaultPath": format!("v{number}")}}));
        let workspace = Workspace::with(json!({"obsidian": {"instances": Map::from_iter((0..instances).map(vault))}}));
        let documents = rows("corpus.jsonl");
        for (index, row) in documents.iter().enumerate() {
            // Runs of uneven size, so that the instances' own statistics differ as much as they can.
            let share = (index as f64 / documents.len() as f64).powi(2);
            let note = format!("---\ntitle: {}\n---\n{}", row["title"], text(row, "text"));
            workspace.write(&format!("v{}/{}.md", (share * instances as f64) as usize, text(row, "_id")), note);
        }
        cluster.inspect(|cluster| cluster.adopt(&workspace));
        workspace.refresh();

        let mut relevant: HashMap<String, Vec<String>> = HashMap::new();
        for line in read("qrels.tsv").lines().skip(1) {
            let fields: Vec<&str> = line.split('\t').collect();
            relevant.entry(fields[0].to_owned()).or_default().push(format!("{}.md", fields[1]));
        }
        let queries = rows("queries.jsonl").iter().map(|row| (text(row, "_id"), text(row, "text"))).collect();
        Self { workspace, queries, relevant }
    }

    pub fn answers(&self, queries: &[(String, String)]) -> Vec<Value> {
        self.workspace
            .write("queries.txt", queries.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n"));
        let arguments = ["search", "--queries", "queries.txt", "--top-k", "10", "--method", "bm25"];
        let lines = self.workspace.run(&arguments).expect_code(0).stdout;
        assert_eq!(lines.lines().count(), queries.len());
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn is_relevant(&self, query: &str, hit: &Value) -> bool {
        self.relevant[query].iter().any(|id| hit["documentId"] == *id)
    }

    /// The mean nDCG@10.
    pub fn ndcg(&self, queries: &[(String, String)]) -> f64 {
        let discount = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
        let score = |((id, _), answer): (&(String, String), Value)| {
            let hits = answer["results"].as_array().unwrap().iter().enumerate();
            let gain: f64 = hits.filter(|(_, hit)| self.is_relevant(id, hit)).map(|(rank, _)| discount(rank)).sum();
            gain / (0..self.relevant[id].len().min(10)).map(discount).sum::<f64>()
        };
        queries.iter().zip(self.answers(queries)).map(score).sum::<f64>() / queries.len() as f64
    }
}

fn check(name: &str, least: f64) {
    let (whole, split) = (Collection::index(name, 1), Collection::index(name, 5));
    let [one, five] = [&whole, &split].map(|it| it.ndcg(&it.queries));
    // The cluster is slower, so it is compared on a few hundred of the queries.
    let sample = Vec::from_iter(whole.queries.iter().step_by(whole.queries.len().div_ceil(300)).cloned());
    let cluster = Cluster::new();
    let gap = Collection::index_in(name, 5, Some(&cluster)).ndcg(&sample) - whole.ndcg(&sample);
    println!("{name}: nDCG@10 is {one:.4} in one instance, {five:.4} in five, and {gap:+.4} in five on OpenSearch");
    assert!(one >= least && (one - five).abs() < 0.002 && gap.abs() < 0.005);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS and AUTORAG_TOOLS"]
fn scifact() {
    check("scifact", 0.695);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS and AUTORAG_TOOLS"]
fn korquad() {
    check("korquad", 0.962);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn committee() {
    let collection = Collection::index("committee", 1);
    let ndcg = collection.ndcg(&collection.queries);
    assert!(ndcg >= 0.68, "{ndcg}");
}
