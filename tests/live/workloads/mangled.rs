// Spends its time in a trait's method and in a generic function.
use std::hint::black_box;

trait Work {
    fn work(&self) -> u64;
}

struct Engine;

impl Work for Engine {
    #[inline(never)]
    fn work(&self) -> u64 {
        (0..40_000_000).fold(0, |sum, i| black_box(sum ^ i))
    }
}

mod inner {
    #[inline(never)]
    pub fn generic<T: Into<u64>>(step: T) -> u64 {
        let step = step.into();
        (0..40_000_000).fold(0, |sum, _| std::hint::black_box(sum + step))
    }
}

fn main() {
    black_box(Engine.work() + inner::generic(black_box(3u8)));
}
