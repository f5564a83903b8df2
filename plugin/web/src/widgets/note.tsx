/** The server's words, with their `code` set as code. */
export function WithCode({ text }: { text: string }) {
  return <>{text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>;
}

/** Why something is empty. */
export function Note({ text }: { text: string | null }) {
  return (
    <p class="note">
      <WithCode text={text ?? "Nothing was recorded for these hosts and steps."} />
    </p>
  );
}
