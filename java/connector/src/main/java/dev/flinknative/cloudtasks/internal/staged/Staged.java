package dev.flinknative.cloudtasks.internal.staged;

/** What a writer gives its committer: an envelope, or the mark that follows its last one. */
public final class Staged {
    /** The file whose existence says that these tasks were all committed, or empty. */
    final String receipt;

    final byte[] envelope;

    Staged(String receipt, byte[] envelope) {
        this.receipt = receipt;
        this.envelope = envelope;
    }

    static Staged endMark(String receipt) {
        return new Staged(receipt, new byte[0]);
    }

    boolean isEndMark() {
        return envelope.length == 0 && !receipt.isEmpty();
    }
}
