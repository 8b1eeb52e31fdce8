//! The fake provider for tests in other languages. Prints its base URL, then serves until killed.

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let provider = bulkhead_tests::FakeProvider::start().await;
    println!("{}", provider.base_url());
    std::future::pending().await
}
