//! The gallery: the graph that each Java construct must become. Beside each snapshot, assertions keep a careless update
//! from losing what it is there to show.

mod calls;
mod control;
mod escapes;
mod objects;
mod values;
