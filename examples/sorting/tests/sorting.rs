use fitcheck::Spec;

type List = Vec<u8>;

#[test]
fn five() {
    let report = Spec::of(sorting::sort)
        .property("ordered", |sort, xs: List| sort(xs).is_sorted())
        .property("length", |sort, xs: List| sort(xs.clone()).len() == xs.len())
        .property("member", |sort, (x, xs): (u8, List)| {
            let (before, after) = (xs.contains(&x), sort(xs).contains(&x));
            before == after
        })
        .property("not member", |sort, (x, xs): (u8, List)| {
            let (before, after) = (!xs.contains(&x), !sort(xs).contains(&x));
            before == after
        })
        .property("minimum", |sort, xs: List| sort(xs.clone()).first() == xs.iter().min())
        .analyse();
    println!("{report}");
    assert!(!report.is_complete());
}
