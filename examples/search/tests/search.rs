use fitcheck::{Generator, any, assume, generate, property};
use search::search;

fn rising() -> impl Generator<Value = Vec<i32>> {
    generate::btree_set(any(), ..).map(Vec::from_iter)
}

#[property]
#[example(&[], 0)]
#[example(&[1, 2, 3], 1)]
#[example(&[1, 2, 3], 2)]
#[example(&[1, 2, 3], 3)]
#[example(&[1, 2, 3], 4)]
fn agrees_with_linear_search(#[from(rising())] xs: &[i32], target: i32) {
    let model = xs.iter().position(|&x| x == target).map_or(-1, |index| index as isize);
    assert_eq!(search(xs, target), model);
}

/// Whatever the answer is, it is true.
mod output_to_input {
    use super::*;

    #[property]
    fn minus_one_means_absent(#[from(rising())] xs: &[i32], target: i32) -> bool {
        search(xs, target) != -1 || !xs.contains(&target)
    }

    #[property]
    fn an_index_holds_the_target(#[from(rising())] xs: &[i32], target: i32) -> bool {
        usize::try_from(search(xs, target)).ok().is_none_or(|index| xs[index] == target)
    }
}

/// Whatever the truth is, it is the answer.
mod input_to_output {
    use super::*;

    #[property]
    fn absent_gives_minus_one(#[from(rising())] xs: &[i32], target: i32) {
        assume(!xs.contains(&target));
        assert_eq!(search(xs, target), -1);
    }

    #[property]
    fn present_gives_its_index(#[from(rising())] xs: &[i32]) -> bool {
        (0..).zip(xs).all(|(index, &x)| search(xs, x) == index)
    }
}
