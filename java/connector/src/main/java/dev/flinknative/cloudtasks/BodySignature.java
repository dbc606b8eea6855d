package dev.flinknative.cloudtasks;

import dev.flinknative.cloudtasks.internal.bridge.Options;

import java.io.Serializable;

/**
 * A header that holds the signature of each task's body. Each {@code with} method returns a new
 * one.
 */
public final class BodySignature implements Serializable {
    private static final long serialVersionUID = 1L;

    /** How the signature is written. */
    public enum Encoding {
        /** In lower case, as GitHub's receivers expect. */
        HEX,
        /** As Shopify's receivers expect. */
        BASE64
    }

    final Options options;

    private BodySignature(Options options) {
        this.options = options;
    }

    /** Puts the HMAC-SHA256 of the bytes that are sent into this header. */
    public static BodySignature hmacSha256(String header) {
        return new BodySignature(new Options().set("http.signature.header", header));
    }

    /**
     * The key for elements that have {@linkplain CloudTasksSinkBuilder#signingKeyExtractor none of
     * their own}.
     *
     * @param source {@code env:VARIABLE} or {@code file:PATH}, read on the TaskManager. A file that
     *     changes is read again.
     */
    public BodySignature withKey(String source) {
        return with("http.signature.key", source);
    }

    /** The default is hex. */
    public BodySignature withEncoding(Encoding encoding) {
        return with("http.signature.encoding", encoding);
    }

    /** Text before the signature, such as {@code sha256=}. */
    public BodySignature withPrefix(String prefix) {
        return with("http.signature.prefix", prefix);
    }

    private BodySignature with(String key, Object value) {
        return new BodySignature(new Options().setAll(options).set(key, value));
    }
}
