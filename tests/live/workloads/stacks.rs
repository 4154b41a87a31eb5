// Collections, formatting, closures and a thread.
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

fn work() {
    for round in 0..150u64 {
        let mut groups: HashMap<String, Vec<u64>> = HashMap::new();
        for i in 0..5000u64 {
            let key = format!("{:.2}", ((i * 7919 + round) % 1009) as f64 / 3.0);
            groups.entry(key).or_default().push(i * 31 % 17);
        }
        groups.values_mut().for_each(|values| values.sort());
        black_box(groups.into_iter().collect::<BTreeMap<_, _>>());
    }
}

fn main() {
    let thread = std::thread::spawn(work);
    work();
    thread.join().unwrap();
}
