//! Waiting for a condition, never for a length of time.

use std::time::Duration;

use tokio::time::{sleep, timeout};

/// Long enough for a heavily loaded machine. Only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asks until `check` has an answer.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    within(what, async {
        let mut pause = Duration::from_millis(5);
        loop {
            if let Some(answer) = check().await {
                return answer;
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_millis(200));
        }
    })
    .await
}
