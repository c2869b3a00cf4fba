//! A request keeps its meaning from any agent to any provider.

use proptest::prelude::*;
use tiltyard_protocol::{Notes, Translator};

use crate::{pairs, read, samples, seeded, write};

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_request_reads_back_the_same_through_every_pair(request in samples::request()) {
        for (agent, provider) in pairs() {
            let from_agent = read(agent, &write(agent, &request));
            let (outbound, _) = Translator::default().outbound(from_agent, provider, &mut Notes::default());
            let arrived = read(provider, &write(provider, &outbound));
            prop_assert_eq!(&arrived, &request, "{} to {}", agent, provider);
        }
    }
}
