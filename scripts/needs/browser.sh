# shellcheck shell=bash
need chromium command -v chromium
need nodejs command -v node
need npm command -v npm
install_missing

# One drives Chromium, and the other checks accessibility. Neither depends on another package.
playwright=1.64.1
axe=4.14.1
browser_tools=${cache:?}/browser/$playwright-$axe
if [[ ! -d $browser_tools ]]; then
  mkdir -p "$cache/browser"
  installing=$(mktemp -d "$browser_tools.XXXXXX")
  npm install --silent --prefix "$installing" --no-package-lock --no-audit --no-fund --ignore-scripts \
    "playwright-core@$playwright" "axe-core@$axe" >&2
  mv -T "$installing" "$browser_tools"
fi
export NODE_PATH=$browser_tools/node_modules
