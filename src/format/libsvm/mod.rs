//! LIBSVM's text formats, for data and for models.

mod data;
mod model;

pub use data::{Data, parse_data, read_data};
pub use model::{check_label, model_to_string, parse_model, read_model, write_model};
