//! What each SQL function does.

#![forbid(unsafe_code)]

mod admin;
mod aggregates;
mod arguments;
mod batch;
mod cells;
mod info;
mod listing;
mod measure;
mod neighbours;
mod plan;
mod scalars;

use std::rc::Rc;

use super::boundary::{register_function, register_table};
use crate::dataset::Session;
use crate::index::Order;

pub fn register(session: &Rc<Session>) -> rusqlite::Result<()> {
    admin::register(session)?;
    scalars::register(session)?;
    aggregates::register(&session.db)?;
    register_function::<batch::LnnBatch>(session)?;
    register_table::<neighbours::NeighbourRows>(session, neighbours::shape(Order::Likeliest))?;
    for order in [Order::Nearest, Order::Pareto] {
        register_table::<listing::Listing>(session, neighbours::shape(order))?;
    }
    register_table::<plan::Planned>(session, &plan::IMPACT)?;
    register_table::<plan::Planned>(session, &plan::CHOOSE)?;
    register_table::<cells::CellRows>(session, &cells::SHAPE)?;
    register_table::<info::Info>(session, &info::SHAPE)
}
