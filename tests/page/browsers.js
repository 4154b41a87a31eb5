// Starts installed browsers, with fresh profiles and nothing of their own to fetch.
import puppeteer from "puppeteer-core";

const OPTIONS = {
  CHROMIUM: {
    browser: "chrome",
    pipe: true,
    ignoreDefaultArgs: ["--hide-scrollbars"],
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND",
      ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    ],
  },
  FIREFOX: {
    browser: "firefox",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "dom.ipc.processPrelaunch.enabled": false,
    },
  },
};

/** Those whose variable in the environment holds a path. */
export function launchBrowsers() {
  const named = Object.entries(OPTIONS).filter(([name]) => process.env[name]);
  return Promise.all(
    named.map(async ([name, options]) => ({
      name,
      browser: await puppeteer.launch({
        ...options,
        executablePath: process.env[name],
        timeout: 120000,
      }),
    })),
  );
}
