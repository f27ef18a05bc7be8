/* SPDX-License-Identifier: GPL-2.0 */
#define EXPORT_SYMBOL_GPL(...)
