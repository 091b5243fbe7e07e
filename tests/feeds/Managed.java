import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Plug-ins that make a broker behave like a managed one. */
public class Managed {
    public static class NoTuning implements CreateTopicPolicy {
        static final Set<String> ALLOWED = Set.of("cleanup.policy", "retention.ms", "retention.bytes");

        public void validate(RequestMetadata request) {
            for (String name : request.configs().keySet()) {
                if (!request.topic().startsWith("__") && !ALLOWED.contains(name)) {
                    throw new PolicyViolationException(name + " cannot be set");
                }
            }
        }

        public void configure(Map<String, ?> configs) {}

        public void close() {}
    }

    /** Asks the tests' issuer who signed a token. */
    public static class SignedTokens implements AuthenticateCallbackHandler {
        public void handle(Callback[] callbacks) {
            for (Callback callback : callbacks) {
                if (callback instanceof OAuthBearerValidatorCallback asked) {
                    URI address = URI.create(System.getProperty("signer.url") + asked.tokenValue());
                    try (var answer = address.toURL().openStream()) {
                        String user = new String(answer.readAllBytes(), StandardCharsets.UTF_8);
                        long now = System.currentTimeMillis();
                        asked.token(new BasicOAuthBearerToken(asked.tokenValue(), Set.of(), now + 900_000, user, now));
                    } catch (IOException refusal) {
                        asked.error("invalid_token", null, null);
                    }
                }
            }
        }

        public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {}

        public void close() {}
    }
}
