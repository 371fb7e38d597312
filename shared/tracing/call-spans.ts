import { type Span, SpanStatusCode } from '@opentelemetry/api';
import { messageOf } from '../base/errors.ts';
import { MAX_ERROR_LENGTH } from '../run/start-run.ts';
import type { Call } from '../run/world/world.ts';

export interface CallEnd {
  /** Of an HTTP answer. */
  status?: number;
  /** Set if no request was sent. */
  source?: 'listed' | 'remembered';
  error?: unknown;
}

/** The API server's ways to say that an object is absent or has changed, which runs expect. */
const ROUTINE = [404, 409];

/** A span has no body, header, query, input or result, and all its text has passed `scrub`. */
export function describeCallSpan(
  span: Span,
  call: Call,
  end: CallEnd,
  scrub: (text: string) => string,
): void {
  const clean = (text: string): string => scrub(text).slice(0, MAX_ERROR_LENGTH).toWellFormed();
  switch (call.type) {
    case 'kube': {
      const { verb, subject, request, cluster } = call;
      const what = subject?.subresource ? `${subject.kind}/${subject.subresource}` : subject?.kind;
      span.updateName(what ? `${verb} ${what}` : verb);
      span.setAttribute('kubewake.cluster', cluster);
      if (end.source) {
        span.setAttribute(`kubewake.${end.source}`, true);
        return;
      }
      span.setAttribute('http.request.method', request.method);
      span.setAttribute('url.path', clean(request.path));
      break;
    }
    case 'fetch': {
      const method = clean(call.method);
      span.updateName(`fetch ${method}`);
      span.setAttribute('http.request.method', method);
      // Masked before it is parsed, which respells it. No path either: a webhook's is its password.
      const host = URL.parse(scrub(call.url))?.hostname;
      if (host) span.setAttribute('server.address', clean(host));
      break;
    }
    case 'effect':
      span.updateName(`effect ${clean(call.name)}`);
  }

  const { status } = end;
  if (status !== undefined) {
    span.setAttribute('http.response.status_code', status);
    const isRoutine = status < 400 || (call.type === 'kube' && ROUTINE.includes(status));
    if (!isRoutine) span.setStatus({ code: SpanStatusCode.ERROR });
  } else if ('error' in end) {
    span.setStatus({ code: SpanStatusCode.ERROR, message: clean(messageOf(end.error)) });
  }
}
