//! Running Bulkhead as a service.

mod service;
