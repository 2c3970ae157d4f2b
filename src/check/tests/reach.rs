use super::*;
use crate::check::reach::Reach;

fn chain() -> Program {
    let program = minimise(&[0.0; 4]).bound(0, -5.0, 1.0).row(-INF, &[8.0, -2.0], 3.0);
    program.row(-7.0, &[0.0, 4.0, -0.5], INF).row(-INF, &[0.0, 0.0, 2.0, 0.25], INF)
}

#[test]
fn sizes_pass_twice_along_a_chain_of_rows() {
    let mut reach = Reach::default();
    reach.spread_to_variables(&chain().qp, [9.0, 1.0, 1.0, 1.0].into_iter());
    assert_eq!(
        (&reach.columns[..], &reach.rows[..]),
        (&[5.0, 20.0, 160.0, 112.0][..], &[40.0, 80.0, 28.0][..])
    );
    // A fixed variable asks nothing of the multipliers.
    reach.spread_to_multipliers(
        &chain().bound(3, 1.0, 1.0).qp,
        [3.0, 1.0, 1.0, 1.0].into_iter(),
        &[0.0, -2.0, 0.0],
    );
    assert_eq!(reach.rows, [4.0, 2.0, 0.5]);
}

#[test]
fn the_rows_of_a_cone_share_their_size() {
    let program =
        minimise(&[0.0; 2]).row(0.0, &[], INF).cone(Cone::SecondOrder(2), &[&[2.0], &[0.0, 0.5]], &[0.0; 2]);
    let mut reach = Reach::default();
    reach.spread_to_variables(&program.qp, [3.0, 1.0].into_iter());
    assert_eq!(reach.columns, [3.0, 12.0]);
}
