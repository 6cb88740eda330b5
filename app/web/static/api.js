// Calls to the API. Paths are relative, so the page works under a proxy's prefix.

const UNREACHABLE = "The server can't be reached. Check that it is running, then try again.";
const FILE_CHANGED = "The file has changed or moved since you chose it. Choose it again.";
let asking = null;

export const storedKey = () => sessionStorage.getItem("fitserve-key");
const authorization = () => (storedKey() ? { Authorization: `Bearer ${storedKey()}` } : {});

function askForKey(reason) {
  const dialog = document.querySelector("dialog");
  asking ??= new Promise((resolve, reject) => {
    Object.assign(dialog.querySelector(".error"), { textContent: reason, hidden: !storedKey() });
    dialog.querySelector("form").reset();
    dialog.returnValue = "";
    dialog.onclose = () => {
      asking = null;
      if (!dialog.returnValue) return reject(errorOf({ detail: "This server needs a key. Reload to enter one.", status: 401 }));
      sessionStorage.setItem("fitserve-key", dialog.querySelector("input").value.trim());
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** A problem as an error, without its advice to programs. */
export function errorOf({ detail, code, status }) {
  return Object.assign(new Error(detail.replace(/GET \/\w+ lists them\./, "It may have been deleted.")), { code, status });
}

async function checked(send) {
  for (;;) {
    const response = await send().catch((error) => {
      throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
    });
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
    if (response.status === 401) await askForKey("That key isn't valid.");
    else if (problem.code === "predict_only_key") await askForKey(problem.detail);
    else throw errorOf({ ...problem, status: response.status });
  }
}

export function request(path, { method = "GET", body, signal } = {}) {
  const type = body && { "Content-Type": "application/json" };
  return checked(() =>
    fetch(path, { method, signal, body: JSON.stringify(body), headers: { ...authorization(), ...type } }),
  );
}

export const get = async (path, signal) => (await request(path, { signal })).json();
export const send = async (method, path, body, signal) => (await request(path, { method, body, signal })).json();
export const remove = (path) => request(path, { method: "DELETE" });

/** Every page of a list. */
export async function all(path, signal) {
  const first = `${path}${path.includes("?") ? "&" : "?"}limit=200`;
  let page = await get(first, signal);
  const items = page.items;
  while (page.next) items.push(...(page = await get(`${first}&cursor=${page.next}`, signal)).items);
  return items;
}

/** By XMLHttpRequest, as fetch can't report an upload's progress. */
export async function upload(path, file, fields, { signal, onProgress }) {
  // A browser won't send a file that was edited after it was chosen, and calls that a network error.
  await file?.slice(0, 1).arrayBuffer().catch(() => {
    throw Object.assign(new Error(FILE_CHANGED), { code: "file_changed", field: "file" });
  });
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    form.append(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  if (file) form.append("file", file);
  return checked(
    () =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const call = new XMLHttpRequest();
        signal?.addEventListener("abort", () => (call.abort(), reject(signal.reason)));
        call.open("POST", path);
        call.responseType = "blob";
        for (const header of Object.entries(authorization())) call.setRequestHeader(...header);
        call.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
        call.onerror = reject;
        call.onload = () => {
          const headers = { findings: call.getResponseHeader("Fitserve-Findings") ?? "[]" };
          resolve(new Response(call.response, { status: call.status, headers }));
        };
        call.send(form);
      }),
  );
}

/** Server-sent events. EventSource can't send a key. */
export async function* events(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const blocks = (rest + part.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const match = /^event: (\w+)\ndata: (.*)$/s.exec(block);
      if (match) yield [match[1], JSON.parse(match[2])];
    }
  }
}
